"""From colour pictures back to the intensities that they show."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from sonar_perception.errors import SonarError
from sonar_perception.log import log
from sonar_perception.records import Grey, Indices
from sonar_perception.sonar.palettes import NAMES, Palette, learned_palette, named_palette

GREY_TOLERANCE = 4  # JPEG tints grey pixels a little.
TINTED = 0.3  # The share of a grey picture that coloured drawings may cover.
# A misfit is the mean distance of colours from a map, without the farthest, which may be drawings.
KEPT_SHARE = 0.8
MAX_MISFIT, MAX_LEARNED_MISFIT = 14, 7
NAMED_ADVANTAGE = 1.25  # A learned map is shaped to its sample, so it must fit this much better.
TIE = 1.2  # Two maps fit alike within this factor.
MAX_DISAGREEMENT = 24  # Levels between two maps that fit alike, past which neither is trusted.
FOREIGN_DISTANCE = 30  # Beyond the usual misfit, from where a colour is a drawing's.
STRONG_ECHO = 200
SAMPLE, CHECKED_EVERY = 1600, 8


class ColourInverter:
    """Finds a stream's colour map, and looks again at a frame that the map does not fit."""

    def __init__(self, colormap: str | None = None) -> None:
        self._wanted = (colormap or "auto").lower()
        if self._wanted not in ("auto", "luminance", *NAMES):
            choices = ", ".join(NAMES)
            raise SonarError(f"colormap must be auto, luminance or one of {choices}: {colormap!r}")
        self.name: str | None = None  # Of the last frame's map; None where it was grey.
        self._palette: Palette | None = None
        self._misfit = 0.0
        self._table = np.zeros(0, np.uint16)

    def __call__(self, bgr: NDArray[Any], echoes: Indices | None = None) -> NDArray[Any]:
        """The levels of a picture. `echoes` are flat indices of pixels that lie in its fan."""
        self.name = None
        if self._wanted == "luminance":
            return cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY) if bgr.dtype.kind == "u" else bgr.mean(2)
        if bgr.dtype != np.uint8:
            if not np.array_equal(bgr[..., :2], bgr[..., 1:], equal_nan=True):
                raise SonarError(f"{bgr.dtype.name} colour needs colormap set to luminance")
            return bgr[..., 0]
        sample = _sample(bgr, echoes)
        if np.count_nonzero(_chroma(sample) > GREY_TOLERANCE) <= TINTED * len(sample):
            return cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY)
        palette = self._palette
        if not palette or (self._wanted == "auto" and not self._still_fits(palette, sample)):
            palette = self._adopt(sample)
        self.name = palette.name
        return np.asarray(self._entries(bgr, palette), np.uint8)

    def foreign(self, bgr: Grey, levels: Grey) -> NDArray[np.bool_] | None:
        """The pixels of the last picture that are drawn in a colour which its map lacks."""
        if self._wanted == "luminance":
            return None
        if self.name and self._palette:
            foreign = self._entries(bgr, self._palette) >> 8 == 2
        else:
            foreign = _chroma(bgr) > 2 * FOREIGN_DISTANCE
        # Amid strong echoes such a colour marks saturation.
        around = cv2.dilate(np.where(foreign, 0, levels), np.ones((5, 5), np.uint8))
        return np.asarray(foreign & (around < STRONG_ECHO))

    def _still_fits(self, palette: Palette, sample: Grey) -> bool:
        return _misfit(palette, sample[::CHECKED_EVERY]) <= 1.5 * self._misfit + 1

    def _adopt(self, sample: Grey) -> Palette:
        palette = _identify(sample) if self._wanted == "auto" else named_palette(self._wanted)
        known = self._palette
        if not known or known.name != palette.name:
            log.info(f"inverting the {palette.name} colour map (set colormap to change that)")
        if palette is not known:
            # Every 24-bit colour has a slot, but only the pages in use take memory.
            self._table = np.zeros(1 << 24, np.uint16)
        self._palette, self._misfit = palette, _misfit(palette, sample)
        return palette

    def _entries(self, bgr: Grey, palette: Palette) -> NDArray[np.uint16]:
        """Each pixel's level in the low byte. The high one is 1, or 2 for a foreign colour."""
        keys = cv2.cvtColor(bgr, cv2.COLOR_BGR2BGRA).view("<u4")[..., 0] & 0xFFFFFF
        entries = self._table.take(keys)
        if not entries.min():
            unseen = np.unique(keys[entries == 0])
            for part in np.array_split(unseen, len(unseen) // 8192 + 1):
                levels, distances = palette.nearest(part.view(np.uint8).reshape(-1, 4)[:, :3])
                is_foreign = distances > FOREIGN_DISTANCE + 6 * self._misfit
                self._table[part] = levels + np.where(is_foreign, 512, 256)
            entries = self._table.take(keys)
        return np.asarray(entries)


def _chroma(bgr: Grey) -> Grey:
    blue, green, red = np.moveaxis(bgr, -1, 0)
    return np.asarray(
        np.maximum(np.maximum(blue, green), red) - np.minimum(np.minimum(blue, green), red)
    )


def _sample(bgr: Grey, echoes: Indices | None) -> Grey:
    if echoes is None:
        step = max(1, int((bgr.size / 3 / SAMPLE) ** 0.5))
        sample = bgr[::step, ::step].reshape(-1, 3)
    else:
        sample = bgr.reshape(-1, 3).take(echoes, axis=0)
    # Black and white may be the surround, which tells nothing about the map.
    total = sample @ np.ones(3, np.float32)
    return sample[(total > 12) & (total < 750)]


def _misfit(palette: Palette, sample: Grey) -> float:
    distances = np.sort(palette.nearest(sample)[1])
    return float(distances[: max(1, int(KEPT_SHARE * len(distances)))].mean())


def _named_match(sample: Grey) -> tuple[Palette | None, float]:
    """The best named map and its misfit. There is none if a rival gives other levels."""
    misfits = {name: _misfit(named_palette(name), sample) for name in NAMES}
    best = min(misfits.values())
    # Maps share stretches, and then the few colours past such a stretch decide.
    tied = [named_palette(name) for name in NAMES if misfits[name] < TIE * best + 0.1]
    matches = [palette.nearest(sample) for palette in tied]
    distances = np.array([distance.mean() for _, distance in matches])
    levels = np.array([level for level, _ in matches], int)
    winner = int(distances.argmin())
    disagrees = np.abs(levels - levels[winner]).mean(axis=1) > MAX_DISAGREEMENT
    is_ambiguous = (disagrees & (distances < TIE * distances[winner] + 0.1)).any()
    return None if is_ambiguous or best > MAX_MISFIT else tied[winner], best


def _identify(sample: Grey) -> Palette:
    (named, best), learned = _named_match(sample), learned_palette(sample)
    misfit = _misfit(learned, sample) if learned else np.inf
    if named and (misfit > MAX_LEARNED_MISFIT or best <= NAMED_ADVANTAGE * misfit + 0.3):
        return named
    if learned and misfit <= MAX_LEARNED_MISFIT:
        return learned
    raise SonarError(
        "the frame is in colour, and no one colour map fits it: set colormap to "
        f"luminance or to one of {', '.join(NAMES)}"
    )
