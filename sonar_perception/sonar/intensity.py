"""From a driver's numbers to the models' scale, where 0-255 spans about 80 dB.

A scale is chosen for a stream and never from a frame's brightest pixel, so that one strong
return cannot change the rest of the picture.
"""

import math
import re
from collections import deque
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from sonar_perception.errors import SonarError
from sonar_perception.log import log
from sonar_perception.records import Grey

DYNAMIC_RANGE_DB = 80
MODES = ("auto", "display", "linear", "db")
SAMPLE_SIDE = 64
OUTLIERS = 0.002  # This share of the pixels has no say in what a stream is taken for.
# Amplitudes are linear if their median is this far under their top, and low in their range too.
LINEAR_CONTRAST, LINEAR_MEDIAN = 8, 0.1
BLACK_MEDIAN = 0.02  # Floats with a lower median would show nothing as display levels.
# Where linear data has no known top: the level given to its median, and the least that will do.
USUAL_LEVEL, LOWEST_LEVEL = 70, 25
SETTLED = 3  # Frames that must agree on a scale before it holds for one that does not.
OVERRULED = 10  # Frames in a row that must disagree with a settled scale before it changes.
SAME_SCALE = 4  # Two whites agree within this factor.


class Scale(NamedTuple):
    mode: str  # display, linear or db.
    white: float  # The input value that becomes 255.

    def agrees_with(self, other: "Scale") -> bool:
        if self.mode != other.mode or self.mode == "db":
            return self == other
        return 1 / SAME_SCALE <= self.white / other.white <= SAME_SCALE


class IntensityScale:
    """Turns the numbers of one stream into grey levels."""

    def __init__(self, mode: str | None = None, full_scale: float | None = None) -> None:
        self._mode = (mode or "auto").lower()
        self._given = full_scale
        if self._mode not in MODES:
            depth = re.fullmatch(r"([0-9]{1,2})(-? ?bits?)?", self._mode)
            if not depth or not 1 <= int(depth[1]) <= 64:
                raise SonarError(f"intensity must be {', '.join(MODES)} or a bit depth: {mode!r}")
            self._mode, self._given = "display", full_scale or 2.0 ** int(depth[1]) - 1
        if self._mode != "db" and self._given is not None and self._given <= 0:
            raise SonarError(f"full_scale must be above 0, not {full_scale}")
        self._keeps_bytes = self._mode in ("auto", "display") and self._given in (None, 255)
        self._streams: dict[np.dtype[Any], _Consensus] = {}

    def __call__(self, pixels: NDArray[Any], *, is_ping: bool = False) -> Grey:
        """A ping's samples, unlike a picture's, may use any part of their number type."""
        if self._keeps_bytes and pixels.dtype == np.uint8:
            return pixels
        if self._given is not None and self._mode != "auto":
            return _levels(pixels, Scale(self._mode, self._given))
        sample = pixels[:: len(pixels) // SAMPLE_SIDE + 1, :: pixels.shape[1] // SAMPLE_SIDE + 1]
        values, consensus = _telling(sample), self._streams.setdefault(pixels.dtype, _Consensus())
        if len(values) < SAMPLE_SIDE and not consensus.is_settled:
            values = _telling(pixels)
        if not len(values):  # Nothing to judge by: stay black, and decide on a later frame.
            return (
                _levels(pixels, consensus.scale)
                if consensus.scale
                else np.zeros(pixels.shape, np.uint8)
            )
        try:
            scale = consensus.vote(self._judged(values, pixels.dtype, is_ping=is_ping))
        except SonarError:
            if not consensus.scale or not consensus.is_settled:
                raise
            scale = consensus.scale
        return _levels(pixels, scale)

    def _judged(self, values: NDArray[Any], dtype: np.dtype[Any], *, is_ping: bool) -> Scale:
        """The scale that one frame's sorted values call for."""
        outliers = math.ceil(OUTLIERS * (len(values) - 1))
        low, middle, high = map(float, values[[outliers, len(values) // 2, -1 - outliers]])
        low, high = min(low, middle), max(high, middle)
        seen = f"{dtype.name} pixels run from {low:g} to {high:g}"
        if self._mode == "db":
            white = 0 if middle < 0 else DYNAMIC_RANGE_DB
            if not white - DYNAMIC_RANGE_DB < middle < white:
                raise SonarError(f"{seen} dB: set full_scale to the level that is white")
            return Scale("db", white)
        is_float = dtype.kind == "f"
        top = self._given or (1.0 if is_float else float(np.iinfo(dtype).max))
        if is_float and self._mode == "display" and 1 < high <= 255:
            return Scale("display", 255)
        if is_float and not self._given and (low < 0 or high > 1.001):
            raise SonarError(
                f"{seen}, not 0 to 1: set intensity to db, or to 8 for grey levels, or set it "
                "to linear or display with full_scale"
            )
        if self._mode == "linear" or (
            self._mode == "auto" and _look_linear(values, middle, high, top)
        ):
            return Scale("linear", self._given or _linear_white(middle, top))
        if is_float or self._given or high > top / 16:
            return Scale("display", top)
        depth = max(8, int(max(high, 0)).bit_length())
        if self._mode == "auto" and not is_ping:
            raise SonarError(
                f"{seen}, which leaves their top bits unused: set intensity to the bit depth "
                f"(such as {depth}), or to display or linear"
            )
        if middle > 0 and high > LINEAR_CONTRAST * middle and depth > 8:
            return Scale("linear", _linear_white(middle, top))  # As levels, these would be black.
        return Scale("display", min(top, 2.0**depth - 1))


class _Consensus:
    """The scale that a stream's frames agree on. One odd frame neither sets nor moves it."""

    def __init__(self) -> None:
        self.scale: Scale | None = None
        self._votes = 0
        self._dissent: deque[Scale] = deque(maxlen=OVERRULED)

    @property
    def is_settled(self) -> bool:
        return self._votes >= SETTLED

    def vote(self, scale: Scale) -> Scale:
        """The scale for a frame that calls for this one."""
        if self.scale and self.scale.agrees_with(scale):
            self._votes += 1
            self._dissent.clear()
            return self.scale
        self._dissent.append(scale)
        if (
            self.scale
            and self.is_settled
            and sum(map(scale.agrees_with, self._dissent)) < OVERRULED
        ):
            return self.scale
        log.info(
            f"taking the pixels as {scale.mode}, with {scale.white:g} as white "
            "(set intensity or full_scale to change that)"
        )
        self.scale, self._votes = scale, sum(map(scale.agrees_with, self._dissent))
        self._dissent.clear()
        return scale


def _telling(pixels: NDArray[Any]) -> NDArray[Any]:
    """The values that are neither surround nor missing, sorted."""
    return np.sort(pixels[np.isfinite(pixels) & (pixels != 0)])


def _look_linear(values: NDArray[Any], middle: float, high: float, top: float) -> bool:
    """Linear amplitudes crowd near zero, far under their strong echoes. Levels do not."""
    if not 0 < middle < LINEAR_MEDIAN * top:
        return False
    levels = values[:: len(values) // SAMPLE_SIDE + 1] * (255 / top)
    if high <= 255 < top or np.abs(levels - np.rint(levels)).max() < 1e-3 < levels[0]:
        return False  # Bytes in a wider type, or scaled to it.
    is_black = values.dtype.kind == "f" and middle < BLACK_MEDIAN * top
    return is_black or high > LINEAR_CONTRAST * middle


def _linear_white(middle: float, top: float) -> float:
    """The type's own top, unless the picture would then be black."""

    def white_that_puts_median_at(level: int) -> float:
        return float(middle * 10 ** ((1 - level / 255) * DYNAMIC_RANGE_DB / 20))

    if middle <= 0 or top <= white_that_puts_median_at(LOWEST_LEVEL):
        return top
    return float(2.0 ** round(math.log2(white_that_puts_median_at(USUAL_LEVEL))))


def _levels(pixels: NDArray[Any], scale: Scale) -> Grey:
    mode, white = scale
    if pixels.dtype == np.uint16 and mode == "display":
        return np.asarray(cv2.convertScaleAbs(pixels, alpha=255 / white), np.uint8)
    with np.errstate(all="ignore"):
        levels = pixels.astype(np.float32)
        if mode == "linear":
            levels = 255 + np.log10(levels / white) * (20 * 255 / DYNAMIC_RANGE_DB)
        elif mode == "db":
            levels = 255 + (levels - white) * (255 / DYNAMIC_RANGE_DB)
        else:
            levels *= 255 / white
    # fmax turns NaN, which means "no return", into 0.
    grey: Grey = np.rint(np.minimum(np.fmax(levels, 0), 255)).astype(np.uint8)
    return grey
