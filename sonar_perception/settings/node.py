"""What only a running node has."""

from dataclasses import dataclass

from sonar_perception.settings.parsing import check_values, setting


@dataclass(frozen=True)
class NodeSettings:
    autostart: bool = setting(True, "Configure and activate without a lifecycle manager.")
    state_folder: str | None = setting(None, "Where lessons and contacts are kept.")
    keep_contacts: bool = setting(True, "Resume with the stored contacts, and store new ones.")

    def __post_init__(self) -> None:
        check_values(self)
