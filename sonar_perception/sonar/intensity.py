"""From a driver's numbers to the models' scale, where 0-255 spans about 80 dB.

A scale is chosen once for a stream and never from a frame's brightest pixel, so that one strong
return cannot change the rest of the picture.
"""

import re
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from sonar_perception.errors import SonarError
from sonar_perception.log import log
from sonar_perception.records import Grey

DYNAMIC_RANGE_DB = 80
OUTLIERS = 0.001  # This share of the pixels has no say in what a stream is taken for.
MODES = ("auto", "display", "linear", "db")


class IntensityScale:
    def __init__(self, mode: str | None = None, full_scale: float | None = None) -> None:
        self._mode = (mode or "auto").lower()
        self._given = full_scale
        self._found: dict[np.dtype[Any], float] = {}
        if self._mode not in MODES:
            depth = re.fullmatch(r"([0-9]{1,2})(-? ?bits?)?", self._mode)
            if not depth or not 1 <= int(depth[1]) <= 64:
                raise SonarError(f"intensity must be {', '.join(MODES)} or a bit depth: {mode!r}")
            self._mode, self._given = "display", full_scale or 2.0 ** int(depth[1]) - 1
        if self._mode != "db" and self._given is not None and self._given <= 0:
            raise SonarError(f"full_scale must be above 0, not {full_scale}")
        self._keeps_bytes = self._mode in ("auto", "display") and self._given in (None, 255)

    def __call__(self, pixels: NDArray[Any]) -> Grey:
        if self._keeps_bytes and pixels.dtype == np.uint8:
            return pixels
        white = self._white(pixels)
        if pixels.dtype == np.uint16 and self._mode in ("auto", "display"):
            return np.asarray(cv2.convertScaleAbs(pixels, alpha=255 / white), np.uint8)
        with np.errstate(all="ignore"):
            levels = pixels.astype(np.float32)
            if self._mode == "linear":
                levels = 255 + np.log10(levels / white) * (20 * 255 / DYNAMIC_RANGE_DB)
            elif self._mode == "db":
                levels = 255 + (levels - white) * (255 / DYNAMIC_RANGE_DB)
            else:
                levels *= 255 / white
        # fmax turns NaN, which means "no return", into 0.
        grey: Grey = np.rint(np.minimum(np.fmax(levels, 0), 255)).astype(np.uint8)
        return grey

    def _white(self, pixels: NDArray[Any]) -> float:
        """The input value that becomes 255."""
        if self._given is not None:
            return self._given
        if pixels.dtype in self._found:
            return self._found[pixels.dtype]
        is_float = pixels.dtype.kind == "f"
        largest = 1.0 if is_float else float(np.iinfo(pixels.dtype).max)
        if not is_float and self._mode in ("display", "linear"):
            return largest
        values = pixels[np.isfinite(pixels) & (pixels != 0)].astype(np.float64)
        if not values.size:  # Nothing to judge by: stay black, and decide on a later frame.
            return DYNAMIC_RANGE_DB if self._mode == "db" else largest
        low, middle, high = np.quantile(values, [OUTLIERS, 0.5, 1 - OUTLIERS], method="nearest")
        seen = f"{pixels.dtype.name} pixels run from {low:g} to {high:g}"
        if self._mode == "db":
            largest = 0 if middle < 0 else DYNAMIC_RANGE_DB
            if not largest - DYNAMIC_RANGE_DB < middle < largest:
                raise SonarError(f"{seen} dB: set full_scale to the level that is white")
        elif is_float and self._mode == "display" and 1 < high <= 255:
            largest = 255
        elif is_float and (low < 0 or high > 1.001):
            raise SonarError(
                f"{seen}, not 0 to 1: set intensity to db, or to 8 for grey levels, or set it "
                "to linear or display with full_scale"
            )
        elif not is_float and high <= largest / 16:
            raise SonarError(
                f"{seen}, which leaves their top bits unused: set intensity to the bit depth "
                f"(such as {max(8, int(max(high, 0)).bit_length())}), or to display or linear"
            )
        log.info(
            f"{seen}; taking {largest:g} as white (set intensity or full_scale to change that)"
        )
        self._found[pixels.dtype] = largest
        return largest
