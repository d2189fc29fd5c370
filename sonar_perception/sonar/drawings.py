"""Painting out what a viewer drew over the echoes."""

import cv2
import numpy as np

from sonar_perception.records import Grey, Indices
from sonar_perception.sonar.fan import Fan
from sonar_perception.sonar.graticule import LINE_REACH, find_lines
from sonar_perception.sonar.lettering import find_bold_text, find_text
from sonar_perception.sonar.surround import Mask, square

QUIET = 16  # Levels from the median, within which a pixel shows plain water.
SHARP = 120  # Levels by which the rest of a drawn line stands out.
MAX_COVER = 0.6  # Of the fan. What seems to cover more is no drawing.
MIN_ADDED = 0.2  # Of the known drawings: the new pixels that call for another mask.
PROBES, PROBE_TOLERANCE, STILL_DRAWN = 200, 24, 0.6


class Drawings:
    """The drawn pixels of one layout, each with the nearest pixel that shows an echo."""

    def __init__(self, image: Grey, drawn: Mask, inside: Mask) -> None:
        self.pixels: Indices = np.flatnonzero(drawn & inside)
        clear = inside & ~drawn
        depth, nearest = cv2.distanceTransformWithLabels(
            (~clear).view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
        )
        self._donors = np.flatnonzero(clear)[nearest.take(self.pixels).astype(np.intp) - 1]
        # Deep in a logo, neighbours would draw streaks. Quiet pixels from anywhere draw speckle.
        is_deep, levels = depth.take(self.pixels) > LINE_REACH, image[clear]
        quiet = np.flatnonzero(clear)[np.abs(levels - np.median(levels)) <= QUIET]
        if len(quiet) and np.median(levels) > 0:
            self._donors[is_deep] = np.random.default_rng(0).choice(quiet, is_deep.sum())
        # The mask has a rim, so only the pixels that stand out most vouch for it.
        contrast = np.abs(image.take(self.pixels).astype(int) - image.take(self._donors))
        core = self.pixels[contrast >= np.quantile(contrast, 0.75)]
        self._probes = core[:: len(core) // PROBES + 1]
        self._levels = image.take(self._probes).astype(np.int16)

    def are_in(self, image: Grey) -> bool:
        unchanged = np.abs(image.take(self._probes) - self._levels) <= PROBE_TOLERANCE
        return bool(np.count_nonzero(unchanged) >= STILL_DRAWN * len(unchanged))

    def adds_to(self, known: "Drawings") -> bool:
        return len(np.setdiff1d(self.pixels, known.pixels, True)) > MIN_ADDED * len(known.pixels)

    def inpainted(self, image: Grey) -> Grey:
        """Copying a neighbour keeps the speckle, which a blend would smooth into a new line."""
        result = image.copy()
        result.reshape(-1)[self.pixels] = image.take(self._donors)
        return result


def find_drawings(image: Grey, fan: Fan, inside: Mask, foreign: Mask) -> Drawings | None:
    """In an image that is black outside its fan. `foreign` pixels are known to be drawn."""
    lines = find_lines(image, fan, inside)
    # A ring's label may touch the ring.
    without_lines = np.where(lines, cv2.erode(image, square(7)), image)
    marks = find_text(without_lines, among_lines=bool(lines.any()))
    marks |= find_bold_text(without_lines) | (foreign & inside)
    drawn = cv2.dilate(marks.view(np.uint8), square(3)).view(bool)
    drawn |= lines
    if lines.any():  # What is as sharp as a line, and touches one, is part of it.
        is_sharp = cv2.morphologyEx(image, cv2.MORPH_TOPHAT, square(7)) >= SHARP
        drawn |= is_sharp & cv2.dilate(drawn.view(np.uint8), square(7)).view(bool)
    covered = drawn[inside].mean() if inside.any() else 0
    return Drawings(image, drawn, inside) if 0 < covered < MAX_COVER else None
