"""Which model runs, and where it looks."""

from dataclasses import dataclass

from sonar_perception.settings.parsing import check_values, setting


@dataclass(frozen=True)
class PipelineSettings:
    model: str | None = setting(None, "A shipped model's name, or a path.")
    tap: str | None = setting(None, "The layer that gives the features.")
    regions: str | None = setting(
        None, "Where to look: detect, or roi if one is set.", "detect", "roi", "frame", "topic"
    )
    roi: str | None = setting(None, "x,y,width,height in pixels: the crop, or where to detect.")
    threshold: float | None = setting(
        None, "The lowest score that is reported. Default: the model's own."
    )
    detail: float = setting(1.0, "Above 1, detect finds smaller objects and takes longer.")
    track: bool | None = setting(None, "Pool evidence over frames. On by default for detect.")
    threads: int = setting(1, "CPU threads for the networks.")
    device: str = setting("cpu", "Where the networks run.", "cpu", "cuda")

    def __post_init__(self) -> None:
        check_values(self)
