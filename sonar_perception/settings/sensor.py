"""How to read a sonar's frames, and the presets for known drivers."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from sonar_perception.errors import SonarError, blamed_on, refuse_unused
from sonar_perception.paths import shipped
from sonar_perception.settings.parsing import changed_values, check_values, parse, setting
from sonar_perception.settings.topics import DEFAULT_IMAGE_TOPIC


@dataclass(frozen=True)
class SensorSettings:
    """How to read a sonar's frames. What is left at None comes from the preset.

    A setting that has no effect on the frames at hand is refused when they are decoded.

    Args:
        sensor: A preset's name, or the path of a YAML file that holds any of the other settings.
        image_topic: The topic of the frames.
        colormap: `auto`, `luminance`, or the name of the colour map to invert.
        intensity: `auto`, `display`, `linear`, `db`, or a bit depth such as `12`.
        full_scale: The input value that becomes white.
        layout: What a picture holds: `auto`, `fan` or `polar`.
        range_min: The nearest range of a polar picture, in metres.
        range_max: The farthest range of a picture, in metres. A drawn fan needs no more.
        fov: The opening angle of a polar picture, in degrees.
        fan_axis: `x,y,x,y` in pixels: a drawn fan's apex, and the middle of its far arc.
        range_along: Whether the `rows` or the `columns` of a polar picture are each one range.
        beam_spacing: `even` or `sine`, for the beams of a polar picture.
        far_first: A polar picture starts with its farthest range.
        mirror: Swap port and starboard.
        beam_major: A sonar message stores `[beam, range]`.
        y_is_port: A sonar message's y axis points to port, against its specification.
        sound_speed: In m/s, for raw messages that give none.
        vertical_fov: The beam's height in degrees, which sets a position's covariance.
        axes: Of positions: `rep103`, `marine`, `optical` or `frd`. The default is the message's.

    Raises:
        SonarError: A value is out of its range.

    Example:
        >>> settings = sp.SensorSettings(fov=70, range_max=10)
        >>> frames = sp.open_source("polar_pictures", settings)
    """

    sensor: str | None = setting(None, "A preset's name, or the path of your own preset.")
    image_topic: str | None = setting(None, "The topic of the sonar's frames.")
    colormap: str | None = setting(None, "auto, luminance, or the colour map to invert.")
    intensity: str | None = setting(None, "auto, display, linear, db, or a bit depth.")
    full_scale: float | None = setting(None, "The input value that becomes white.")
    layout: str | None = setting(None, "What a plain image holds.", "auto", "fan", "polar")
    range_min: float | None = setting(None, "The nearest range in an image, in metres.")
    range_max: float | None = setting(None, "The farthest range in an image, in metres.")
    fov: float | None = setting(None, "The horizontal field of view of an image, in degrees.")
    fan_axis: str | None = setting(
        None, "x,y of a drawn fan's apex and x,y of its far end, if no fit finds them."
    )
    range_along: str | None = setting(
        None, "Which lines of a polar image are each one range.", "rows", "columns"
    )
    beam_spacing: str | None = setting(None, "Of a polar image's beams.", "even", "sine")
    far_first: bool | None = setting(None, "A polar image starts with its farthest range.")
    mirror: bool | None = setting(None, "Swap left and right.")
    beam_major: bool | None = setting(None, "Sonar messages store [beam, range].")
    y_is_port: bool | None = setting(
        None, "A sonar message's y axis points to port, against its specification."
    )
    sound_speed: float | None = setting(None, "In m/s, for raw messages that give none.")
    vertical_fov: float | None = setting(None, "In degrees; sets a position's covariance.")
    axes: str | None = setting(
        None, "Of positions, if not the message's own.", "rep103", "marine", "optical", "frd"
    )

    def __post_init__(self) -> None:
        check_values(self)
        for name, highest in (("fov", 360), ("vertical_fov", 180), ("sound_speed", 10_000)):
            if (value := getattr(self, name)) is not None and not 0 < value <= highest:
                raise SonarError(f"{name} must be above 0 and at most {highest}, not {value}")
        near = self.range_min or 0
        if near < 0 or (self.range_max is not None and self.range_max <= near):
            raise SonarError(f"expected 0 <= range_min < range_max, not {near}, {self.range_max}")

    @property
    def live_topic(self) -> str:
        """Where the node listens and `play` publishes."""
        return self.with_preset().image_topic or DEFAULT_IMAGE_TOPIC

    def refuse_unused(self, names: Iterable[str], reason: str) -> None:
        """Refuse those of these settings that the user gave. A preset's values are not theirs."""
        refuse_unused((name for name in names if name in _given_names(self)), f": {reason}")

    def values(self) -> dict[str, Any]:
        """The settings that are not left at None."""
        return changed_values(self)

    def with_preset(self) -> "SensorSettings":
        return replace(_read_preset(self.sensor), **self.values()) if self.sensor else self


@lru_cache(maxsize=16)  # It is asked for each frame.
def _given_names(settings: SensorSettings) -> set[str]:
    preset = _read_preset(settings.sensor).values() if settings.sensor else {}
    return {
        name
        for name, value in settings.values().items()
        if value is not False and value not in ("auto", preset.get(name))
    }


def _read_preset(sensor: str) -> SensorSettings:
    import yaml

    path = presets().get(sensor.lower(), Path(sensor).expanduser())
    if not path.is_file():
        raise SonarError(f"no sensor preset {sensor!r}; choose from {', '.join(presets())}")
    with blamed_on(f"the preset {path}", yaml.YAMLError, OSError):
        # YAML forbids tabs, which editors put in, and a preset has no nesting for them to blur.
        values = yaml.safe_load(path.read_bytes().replace(b"\t", b" ")) or {}
        if not isinstance(values, dict):
            raise SonarError("it must hold one `setting: value` on each line")
        return parse(SensorSettings, values)


def presets() -> dict[str, Path]:
    return {path.stem: path for path in sorted((shipped("config") / "sensors").glob("*.yaml"))}
