"""The one decoder: whatever a driver sent becomes an 8-bit fan on the models' scale."""

import math
import threading
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from sonar_perception.errors import SonarError
from sonar_perception.log import log
from sonar_perception.records import Grey
from sonar_perception.settings import SensorSettings
from sonar_perception.sonar import given
from sonar_perception.sonar.beams import PolarPicture
from sonar_perception.sonar.colormaps import ColourInverter
from sonar_perception.sonar.fan import DEFAULT_VERTICAL_FOV, Fan, FanGeometry
from sonar_perception.sonar.frame import Frame, RawFrame
from sonar_perception.sonar.intensity import IntensityScale
from sonar_perception.sonar.layout import Layout
from sonar_perception.sonar.layouts import Layouts
from sonar_perception.sonar.polar import FanMap
from sonar_perception.sonar.positions import axes_named_by
from sonar_perception.sonar.wording import advice_on, no_fan, port_side

SIZES_KEPT = 4  # Picture sizes whose layouts are remembered.

_this_thread = threading.local()


class Decoder:
    """Decodes one stream, and remembers what it learned about it.

    With `need_fan`, an image that may be polar is refused. Otherwise it is taken as it is, and
    its frame carries the doubt.
    """

    def __init__(self, settings: SensorSettings | None = None, *, need_fan: bool = False) -> None:
        self.settings = (settings or SensorSettings()).with_preset()
        self.need_fan = need_fan
        self.layout = "plain"  # Of the last frame: plain, fan or polar.
        self.drawn: Layout | None = None  # The last frame's, if it was a drawn fan.
        self.colours = ColourInverter(self.settings.colormap)
        self._intensity = IntensityScale(self.settings.intensity, self.settings.full_scale)
        self._given_fan = given.fan(self.settings)
        self._pixels: tuple[tuple[int, ...], np.dtype[Any]] = ((0, 0), np.dtype(np.uint8))
        self._layouts: dict[tuple[int, ...], Layouts] = {}
        self._unrelated = False
        self._map: FanMap | None = None
        self._has_seen_colour = False
        self._said: set[str] = set()

    @classmethod
    def decode_alone(cls, pixels: NDArray[Any]) -> Frame:
        """A picture that belongs to no stream. Only the cost of fitting its fan is shared."""
        decoder = cls()
        decoder._layouts, decoder._unrelated = vars(_this_thread).setdefault("layouts", {}), True
        return decoder.decode(RawFrame(pixels))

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
        self._pixels, self.drawn = (raw.pixels.shape, raw.pixels.dtype), None
        picture = self._in_bytes(raw)
        if raw.beams:
            self.settings.refuse_unused(given.OF_PICTURES, "these frames carry their own geometry")
            return self._polar_frame(raw, self._levels(picture), PolarPicture(raw.beams))
        self.settings.refuse_unused(given.OF_PINGS, "these frames are pictures, not sonar messages")
        may_be_polar = self.settings.layout == "polar"
        if not may_be_polar:
            layouts = self._layouts_of(picture.shape)
            if layout := layouts.of(picture):
                return self._fan_frame(raw, picture, layout)
            is_described = bool(self.settings.fov) and self.settings.layout != "fan"
            may_be_polar = is_described and layouts.may_be_polar(picture)
        image = self._levels(picture)
        if may_be_polar:
            self.settings.refuse_unused(["fan_axis"], "these pictures are polar")
            return self._polar_frame(raw, image, given.polar_picture(self.settings, image.shape))
        return self._plain_frame(raw, image)

    def _in_bytes(self, raw: RawFrame) -> Grey:
        """Grey levels, or BGR whose colour map can be judged once the fan is known."""
        pixels = raw.pixels
        self._has_seen_colour |= pixels.ndim == 3
        if not self._has_seen_colour and self.settings.colormap != "luminance":
            self.settings.refuse_unused(["colormap"], "these frames are not in colour")
        if pixels.ndim == 3:
            if pixels.dtype == np.uint8:
                return _packed(pixels)
            pixels = self.colours(pixels)
        return np.ascontiguousarray(self._intensity(pixels, is_ping=raw.beams is not None))

    def _levels(self, picture: Grey, layout: Layout | None = None) -> Grey:
        if picture.ndim == 2:
            return picture
        return self._intensity(self.colours(picture, layout.interior if layout else None))

    def _layouts_of(self, shape: tuple[int, ...]) -> Layouts:
        layouts = self._layouts.pop(shape, None) or Layouts(
            self._given_fan, unrelated=self._unrelated
        )
        self._layouts[shape] = layouts
        if len(self._layouts) > SIZES_KEPT:
            del self._layouts[next(iter(self._layouts))]
        return layouts

    def _polar_frame(self, raw: RawFrame, image: Grey, polar: PolarPicture) -> Frame:
        self.layout, beams = "polar", polar.beams
        if self.settings.mirror:
            beams = beams._replace(bearings=-beams.bearings)
        if self._map is None or not self._map.fits(beams):
            self._map = FanMap(beams)
        fan, scale = self._map.fan, self._map.metres_per_pixel(beams)
        image = self._map(np.asarray(cv2.transpose(image), np.uint8) if polar.transposed else image)
        geometry = self._geometry(raw, fan, scale) if raw.beams or self.settings.range_max else None
        return _frame(raw, image, fan=fan, geometry=geometry, polar=polar._replace(beams=beams))

    def _fan_frame(self, raw: RawFrame, picture: Grey, layout: Layout) -> Frame:
        self.layout, self.drawn = "fan", layout
        fan = layout.fan._replace(mirrored=bool(self.settings.mirror))
        given.check_for_fan(self.settings, layout)
        levels = self._levels(picture, layout)
        if not layout.frames:
            self._say(
                port_side(fan) if fan.quarter_turns else None, *advice_on(layout, self.settings)
            )
        image = layout.cleaned(
            levels, lambda: self.colours.foreign(picture, levels) if picture.ndim == 3 else None
        )
        far = self.settings.range_max
        geometry = self._geometry(raw, fan, far / fan.far) if far else None
        return _frame(raw, image, fan=fan, geometry=geometry)

    def _plain_frame(self, raw: RawFrame, image: Grey) -> Frame:
        """A crop, a blank picture, or what the user calls a fan although none shows."""
        is_blank = image.min() == image.max()
        self.layout = "fan" if self.settings.layout == "fan" else "plain"
        if self.layout == "plain":
            doubt = None if is_blank else no_fan(image.shape, self.settings)
            if doubt and (self.need_fan or self.settings.fov):
                raise SonarError(doubt)
            if doubt:
                self.settings.refuse_unused(given.OF_FANS_AND_POLAR, doubt)
            return _frame(raw, image, doubt=doubt)
        self.settings.refuse_unused(given.OF_POLAR, "layout is fan")
        if not self.settings.range_max:
            return _frame(raw, image)
        fan = given.filling_fan(self.settings, image.shape)
        if not is_blank:
            self._say(
                "no fan shows, so positions take it to be centred, with its apex down, and as "
                "high as the picture. If it is not, set fan_axis and fov"
            )
        geometry = self._geometry(raw, fan, self.settings.range_max / fan.far)
        return _frame(raw, image, geometry=geometry)

    def _geometry(self, raw: RawFrame, fan: Fan, metres_per_pixel: float) -> FanGeometry:
        reported = raw.beams.vertical_fov if raw.beams else None
        height = math.radians(self.settings.vertical_fov or 0) or reported or DEFAULT_VERTICAL_FOV
        axes = self.settings.axes or raw.axes or axes_named_by(raw.frame_id)
        return _shared_geometry(fan, metres_per_pixel, height, axes)

    def _say(self, *warnings: str | None) -> None:
        for warning in warnings:
            if warning and warning not in self._said and len(self._said) < 10:
                self._said.add(warning)
                log.warning(warning)


_shared_geometry = lru_cache(maxsize=16)(FanGeometry.of)


def _frame(raw: RawFrame, image: Grey, **found: Any) -> Frame:  # noqa: ANN401
    return Frame(image, raw.stamp, raw.frame_id, name=raw.name, timed=raw.timed, **found)


def _packed(bgr: NDArray[Any]) -> Grey:
    """Contiguous pixels. NumPy copies a reversed view of RGB ten times slower than OpenCV."""
    if bgr[..., ::-1].flags.c_contiguous:
        return np.asarray(cv2.cvtColor(bgr[..., ::-1], cv2.COLOR_RGB2BGR), np.uint8)
    return np.ascontiguousarray(bgr)
