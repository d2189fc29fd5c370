"""The one decoder: whatever a driver sent becomes an 8-bit fan on the models' scale."""

import math
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from sonar_perception.errors import SonarError
from sonar_perception.records import Grey
from sonar_perception.settings import SensorSettings
from sonar_perception.sonar.beams import PolarPicture
from sonar_perception.sonar.colormaps import ColourInverter
from sonar_perception.sonar.frame import Beams, FanGeometry, Frame, RawFrame
from sonar_perception.sonar.intensity import IntensityScale
from sonar_perception.sonar.outline import blacken_surround, has_fan_outline, has_white_corners
from sonar_perception.sonar.polar import FanMap
from sonar_perception.sonar.positions import axes_named_by


class Decoder:
    """Decodes one stream, and remembers what it learned about it.

    With `need_fan`, an image that may be polar is refused. Otherwise it is taken as it is.
    """

    def __init__(self, settings: SensorSettings | None = None, *, need_fan: bool = False) -> None:
        self.settings = (settings or SensorSettings()).with_preset()
        self.need_fan = need_fan
        self.layout = "plain"  # Of the last frame: plain, fan or polar.
        self._intensity = IntensityScale(self.settings.intensity, self.settings.full_scale)
        self._colours = ColourInverter(self.settings.colormap)
        self._pixels: tuple[tuple[int, ...], np.dtype[Any]] = ((0, 0), np.dtype(np.uint8))
        self._map: FanMap | None = None
        self._fan_shape: tuple[int, ...] = ()
        self._fan_geometry: FanGeometry | None = None

    @property
    def form(self) -> str:
        """The last frame as it came, in words."""
        (height, width, *channels), dtype = self._pixels
        return f"{width}x{height} {dtype.type.__name__}{' colour' * len(channels)}, {self.layout}"

    def settle(self, sample: Iterable[RawFrame]) -> None:
        """Learn the stream from a sample, so that its frames decode the same in any order."""
        for raw in sample:
            with suppress(SonarError):
                self.decode(raw)

    def decode(self, raw: RawFrame) -> Frame:
        pixels = raw.pixels if raw.pixels.ndim == 2 else self._colours(raw.pixels)
        image = self._intensity(pixels)
        polar, geometry, self._pixels = None, None, (raw.pixels.shape, raw.pixels.dtype)
        self.layout = "polar" if raw.beams else self._layout_of(image)
        if self.layout == "polar":
            beams = raw.beams or self._given_beams(*image.shape)
            if self.settings.mirror:
                beams = beams._replace(bearings=-beams.bearings)
            polar, (image, geometry) = PolarPicture(beams), self._to_fan(image, beams)
        else:
            if self.layout == "fan":
                geometry = self._fan_geometry
                if has_white_corners(image):
                    image = blacken_surround(image)
            if self.settings.mirror:
                image = np.ascontiguousarray(image[:, ::-1])
        if geometry and not self.settings.axes:
            geometry = replace(geometry, axes=raw.axes or axes_named_by(raw.frame_id))
        fan = geometry.fan if geometry else None
        doubt = None
        if self.layout == "plain" and image.min() != image.max():
            doubt = (
                f"the {image.shape[1]}x{image.shape[0]} image has no fan outline. If it is polar, "
                "set sensor, or fov and range_max. If it is a fan or part of one, set layout to "
                "fan. If it is a crop of one object, set regions to frame"
            )
        frame = Frame(
            image, raw.stamp, raw.frame_id, geometry, raw.name, raw.timed, fan, polar, doubt
        )
        if self.need_fan:
            frame.require_fan()
        return frame

    def _layout_of(self, image: Grey) -> str:
        if image.shape == self._fan_shape:
            return "fan"
        layout = self.settings.layout
        if layout == "polar":
            return layout
        if layout == "fan" or has_fan_outline(image):
            self._fan_shape, self._fan_geometry = image.shape, self._given_fan(*image.shape)
            return "fan"
        if self.settings.range_max and self.settings.fov:
            return "polar"
        return "plain"

    def _given_beams(self, rows: int, columns: int) -> Beams:
        settings = self.settings
        if not settings.range_max or not settings.fov:
            missing = " and ".join(n for n in ("range_max", "fov") if not getattr(settings, n))
            raise SonarError(f"a polar image does not carry its geometry: set {missing}")
        near, half = settings.range_min or 0, math.radians(settings.fov) / 2
        ranges = near + (np.arange(rows) + 0.5) * (settings.range_max - near) / rows
        across = 1 - (2 * np.arange(columns) + 1) / columns
        sine = settings.beam_spacing == "sine"
        bearings = np.arcsin(across * math.sin(half)) if sine else across * half
        return Beams(ranges[::-1] if settings.far_first else ranges, bearings)

    def _given_fan(self, height: int, width: int) -> FanGeometry | None:
        """A ready-made fan is taken to be centred and to fill the image's height."""
        near, far, fov = self.settings.range_min or 0, self.settings.range_max, self.settings.fov
        if not far:
            return None
        if near and not fov:
            raise SonarError("a fan that starts at range_min needs fov too")
        step = (far - near * math.cos(math.radians(fov or 0) / 2)) / height
        return self._completed(FanGeometry(width / 2, far / step, step, near, far), None)

    def _to_fan(self, polar: Grey, beams: Beams) -> tuple[Grey, FanGeometry]:
        if self._map is None or not self._map.fits(beams):
            self._map = FanMap(beams)
        geometry = FanGeometry.of(self._map.fan, self._map.metres_per_pixel(beams))
        return self._map(polar), self._completed(geometry, beams.vertical_fov)

    def _completed(self, geometry: FanGeometry, reported_fov: float | None) -> FanGeometry:
        given = math.radians(self.settings.vertical_fov or 0)
        return replace(
            geometry,
            vertical_fov=given or reported_fov or geometry.vertical_fov,
            axes=self.settings.axes or geometry.axes,
        )
