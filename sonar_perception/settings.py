"""Every setting, once. The node's parameters, launch arguments and options are made from these.

The launch file imports this in ROS's own Python, so it imports no library at the top.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, TypeVar

from sonar_perception.errors import SonarError, blamed_on
from sonar_perception.files import shipped

DEFAULT_IMAGE_TOPIC = "sonar/image"
REGIONS_TOPIC, TEACH_TOPIC, INFO_TOPIC = "sonar/regions", "sonar/teach", "sonar/info"
FEATURES_TOPIC, CLASSES_TOPIC = "sonar/features", "sonar/classes"
DETECTIONS_TOPIC, OVERLAY_TOPIC, MARKERS_TOPIC = (
    "sonar/detections",
    "sonar/overlay",
    "sonar/markers",
)
DEFAULT_THRESHOLD = 0.45


def _setting(default: Any, description: str, *choices: str) -> Any:  # noqa: ANN401
    return field(default=default, metadata={"help": description, "choices": choices})


@dataclass(frozen=True)
class SensorSettings:
    """How to read a sonar's frames. What is left at None comes from the preset."""

    sensor: str | None = _setting(None, "A preset's name, or the path of your own preset.")
    image_topic: str | None = _setting(None, "The topic of the sonar's frames.")
    colormap: str | None = _setting(None, "auto, luminance, or the colour map to invert.")
    intensity: str | None = _setting(None, "auto, display, linear, db, or a bit depth.")
    full_scale: float | None = _setting(None, "The input value that becomes white.")
    layout: str | None = _setting(None, "What a plain image holds.", "auto", "fan", "polar")
    range_min: float | None = _setting(None, "The nearest range in an image, in metres.")
    range_max: float | None = _setting(None, "The farthest range in an image, in metres.")
    fov: float | None = _setting(None, "The horizontal field of view of an image, in degrees.")
    beam_spacing: str | None = _setting(None, "Of a polar image's columns.", "even", "sine")
    far_first: bool | None = _setting(None, "A polar image's first row is its farthest.")
    mirror: bool | None = _setting(None, "Swap left and right.")
    beam_major: bool | None = _setting(None, "Sonar messages store [beam, range].")
    sound_speed: float | None = _setting(None, "In m/s, for raw messages that give none.")
    vertical_fov: float | None = _setting(None, "In degrees; sets a position's covariance.")
    axes: str | None = _setting(None, "Of positions: x forward or z forward.", "rep103", "marine")

    def __post_init__(self) -> None:
        _check_values(self)
        for name, highest in (("fov", 180), ("vertical_fov", 180), ("sound_speed", 10_000)):
            if (value := getattr(self, name)) is not None and not 0 < value <= highest:
                raise SonarError(f"{name} must be above 0 and at most {highest}, not {value}")
        near = self.range_min or 0
        if near < 0 or (self.range_max is not None and self.range_max <= near):
            raise SonarError(f"expected 0 <= range_min < range_max, not {near}, {self.range_max}")

    @property
    def live_topic(self) -> str:
        """Where the node listens and `play` publishes."""
        return self.with_preset().image_topic or DEFAULT_IMAGE_TOPIC

    def with_preset(self) -> "SensorSettings":
        if not self.sensor:
            return self
        import yaml

        path = presets().get(self.sensor.lower(), Path(self.sensor).expanduser())
        if not path.is_file():
            raise SonarError(
                f"no sensor preset {self.sensor!r}; choose from {', '.join(presets())}"
            )
        with blamed_on(f"the preset {path}"):
            preset = parse(SensorSettings, yaml.safe_load(path.read_bytes()) or {})
        return replace(preset, **{k: v for k, v in vars(self).items() if v is not None})


@dataclass(frozen=True)
class PipelineSettings:
    model: str | None = _setting(None, "A shipped model's name, or a path.")
    tap: str | None = _setting(None, "The layer that gives the features.")
    regions: str | None = _setting(
        None, "Where to look: detect, or roi if one is set.", "detect", "roi", "frame", "topic"
    )
    roi: str | None = _setting(None, "x,y,width,height in pixels: the crop, or where to detect.")
    threshold: float = _setting(DEFAULT_THRESHOLD, "The lowest proposal score that detect keeps.")
    detail: float = _setting(1.0, "Above 1, detect finds smaller objects and takes longer.")
    track: bool | None = _setting(None, "Pool evidence over frames. On by default for detect.")
    threads: int = _setting(1, "CPU threads for the networks.")
    device: str = _setting("cpu", "Where the networks run.", "cpu", "cuda")

    def __post_init__(self) -> None:
        _check_values(self)


@dataclass(frozen=True)
class NodeSettings:
    autostart: bool = _setting(True, "Configure and activate without a lifecycle manager.")
    state_folder: str | None = _setting(None, "Where live teaching is kept and saved.")

    def __post_init__(self) -> None:
        _check_values(self)


Settings = TypeVar("Settings", SensorSettings, PipelineSettings, NodeSettings)
EVERY_SETTING = (*fields(PipelineSettings), *fields(SensorSettings), *fields(NodeSettings))


def presets() -> dict[str, Path]:
    return {path.stem: path for path in sorted((shipped("config") / "sensors").glob("*.yaml"))}


def describe(setting: Any) -> str:  # noqa: ANN401
    choices = setting.metadata["choices"]
    return str(setting.metadata["help"] + (f" One of {', '.join(choices)}." if choices else ""))


def parse(kind: type[Settings], values: Mapping[str, object]) -> Settings:
    """Build settings from values as a shell, a YAML file or ROS gives them."""
    import msgspec

    known = {setting.name: setting for setting in fields(kind)}
    parsed = {}
    for key, value in values.items():
        if (setting := known.get(str(key).lower())) is None:
            raise SonarError(f"no setting {key!r}; choose from {', '.join(known)}")
        if value is None or value == "":
            continue
        if setting.type in (str, str | None):
            # YAML turns `12` into a number and `[1, 2, 3, 4]` into a list.
            text = str(value).strip()
            parsed[setting.name] = text.lower() if setting.metadata["choices"] else text
        else:
            with blamed_on(f"{key} cannot be {value!r}"):
                parsed[setting.name] = msgspec.convert(value, setting.type, strict=False)
    return kind(**parsed)  # type: ignore[arg-type]


def pick(kind: type[Settings], values: Mapping[str, object]) -> Settings:
    """Parse the values that belong to one kind of settings."""
    return parse(kind, {f.name: values[f.name] for f in fields(kind) if f.name in values})


def _check_values(settings: SensorSettings | PipelineSettings | NodeSettings) -> None:
    for setting in fields(settings):
        value, choices = getattr(settings, setting.name), setting.metadata["choices"]
        if choices and value is not None and value not in choices:
            raise SonarError(f"{setting.name} must be one of {', '.join(choices)}, not {value!r}")
        if isinstance(value, float) and not math.isfinite(value):
            raise SonarError(f"{setting.name} must be a finite number, not {value}")
