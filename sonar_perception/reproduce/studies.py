"""The results that take training runs. Those of one run ship beside the models."""

from pathlib import Path

import msgspec

from sonar_perception.errors import blamed_on
from sonar_perception.io.files import write_whole
from sonar_perception.paths import shipped

FILE = "studies.json"
ORDERED_SIZE = 48


class Ordered(msgspec.Struct):
    """Each network trained and tested on the time-ordered split."""

    recipe: str
    accuracy: dict[str, float]


class WidthSearch(msgspec.Struct):
    recipe: str
    size: int
    folds: dict[str, dict[int, list[float]]]  # Accuracies, by network and width.
    flops: dict[str, dict[int, dict[int, int]]]  # By network, width and size.


class Studies(msgspec.Struct, forbid_unknown_fields=True):
    ordered: Ordered | None = None
    widths: WidthSearch | None = None

    @classmethod
    def read(cls, folder: Path | None) -> "Studies":
        """Those of a report's folder; with no folder, the shipped ones."""
        path = (folder or shipped("models")) / FILE
        with blamed_on(str(path), msgspec.DecodeError):
            return msgspec.json.decode(path.read_bytes(), type=cls) if path.exists() else cls()

    def write(self, folder: Path) -> None:
        write_whole(folder / FILE, msgspec.json.encode(self) + b"\n")
