"""From colour pictures back to the intensities that they show."""

from functools import cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from sonar_perception.errors import SonarError
from sonar_perception.log import log
from sonar_perception.records import Floats, Grey, Indices

NAMES = (
    *("hot", "jet", "turbo", "inferno", "magma", "plasma", "viridis", "cividis", "parula"),
    *("copper", "bone", "ocean", "pink", "rainbow", "autumn", "winter", "summer", "cool"),
)
GREY_TOLERANCE = 4  # JPEG tints grey pixels a little.
MATCH_TOLERANCE = 14  # Mean distance from the map in BGR; JPEG stays under it.
SAMPLE = 1000


@cache
def palette(name: str) -> Grey:
    """A map's 256 colours as BGR."""
    ramp = np.arange(256, dtype=np.uint8)
    if name == "copper":
        return np.asarray(np.minimum(np.outer(ramp, (0.4975, 0.7812, 1.235)), 255), np.uint8)
    colours = cv2.applyColorMap(ramp[:, None], getattr(cv2, f"COLORMAP_{name.upper()}"))
    return np.asarray(colours[:, 0], np.uint8)


def _nearest(colours: Grey, table: Grey) -> tuple[Indices, Floats]:
    points, entries = colours.astype(np.float32), table.astype(np.float32)
    nearest = ((entries**2).sum(axis=1) - 2 * points @ entries.T).argmin(axis=1)
    return nearest, np.linalg.norm(points - entries[nearest], axis=1)


class ColourInverter:
    def __init__(self, colormap: str | None = None) -> None:
        self._wanted = (colormap or "auto").lower()
        if self._wanted not in ("auto", "luminance", *NAMES):
            choices = ", ".join(NAMES)
            raise SonarError(f"colormap must be auto, luminance or one of {choices}: {colormap!r}")
        self.name: str | None = None
        self._levels = np.zeros(0, np.uint16)

    def __call__(self, bgr: NDArray[Any]) -> NDArray[Any]:
        if self._wanted == "luminance":
            return cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY) if bgr.dtype.kind == "u" else bgr.mean(2)
        if bgr.dtype != np.uint8:
            if not np.array_equal(bgr[..., :2], bgr[..., 1:], equal_nan=True):
                raise SonarError(f"{bgr.dtype.name} colour needs colormap set to luminance")
            return bgr[..., 0]
        step = max(1, int((bgr.size / 3 / SAMPLE) ** 0.5))
        sample = bgr[::step, ::step].reshape(-1, 3)
        # Black and white may be the surround, which tells nothing about the map.
        sample = sample[(sample.max(axis=1) > 8) & (sample.min(axis=1) < 247)]
        if not sample.size or np.ptp(sample, axis=1).mean() <= GREY_TOLERANCE:
            return cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY)
        name = self._identify(sample) if self._wanted == "auto" else self._wanted
        if name != self.name:
            log.info(f"inverting the {name} colour map (set colormap to change that)")
            # Every 24-bit colour has a slot, but only the pages in use take memory.
            self.name, self._levels = name, np.zeros(1 << 24, np.uint16)
        return self._invert(bgr, name)

    def _identify(self, sample: Grey) -> str:
        def misfit(name: str) -> float:
            return float(_nearest(sample, palette(name))[1].mean())

        if self.name and misfit(self.name) <= MATCH_TOLERANCE / 2:
            return self.name
        (best, name), (second, _) = sorted((misfit(name), name) for name in NAMES)[:2]
        if best > MATCH_TOLERANCE or second < 1.2 * best + 0.5:
            raise SonarError(
                "the frame is in colour, and no one known colour map fits it: set colormap to "
                f"luminance or to one of {', '.join(NAMES)}"
            )
        return name

    def _invert(self, bgr: Grey, name: str) -> Grey:
        keys = cv2.cvtColor(bgr, cv2.COLOR_BGR2BGRA).view("<u4")[..., 0] & 0xFFFFFF
        levels = self._levels.take(keys)  # The level plus one; 0 is a colour not yet seen.
        if not levels.all():
            table = np.vstack([palette(name), np.array([[0] * 3, [255] * 3], np.uint8)])
            level_of_entry = np.array([*range(256), 0, 255])
            unseen = np.unique(keys[levels == 0])
            for part in np.array_split(unseen, len(unseen) // 8192 + 1):
                colours = part.view(np.uint8).reshape(-1, 4)[:, :3]
                self._levels[part] = level_of_entry[_nearest(colours, table)[0]] + 1
            levels = self._levels.take(keys)
        return np.asarray(levels - 1, np.uint8)
