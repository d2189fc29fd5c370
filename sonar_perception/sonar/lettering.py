"""Finding the text and logos that a viewer drew on a fan."""

from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from sonar_perception.records import Grey
from sonar_perception.sonar.levels import SATURATED
from sonar_perception.sonar.surround import Mask, square


class Evidence(NamedTuple):
    """The least that passes for a word."""

    letters: int
    contrast: int  # Levels by which its best quarter stands out.


WORD, LABEL = Evidence(3, 130), Evidence(2, 75)
INK, INK_CONTRAST = 140, 60  # Text is at least this bright, and each pixel stands out by so much.
HARSH, MAX_CROWDING = 0.015, 0.2  # Shares of stroke pixels: in a frame, and around a word to in it.
TEXT_HEIGHTS = (6, 48)
# A logo's face: how flat, how unlike the surround, its least area in pixels outside the fan, and
# its largest as a share of the fan.
LOGO_FLATNESS, LOGO_CONTRAST, MIN_LOGO, MAX_LOGO = 6, 40, 40, 0.15
# A face that lies within the fan: its least area, how flat it is, and the share that is letters.
MIN_PLATE, PLATE_FLATNESS, MIN_LETTERING = 300, 3, 0.06


def find_logos(image: Grey, inside: Mask, surround: float) -> Mask:
    """Flat shapes that reach into the fan from outside it, where no echo can, or bear letters."""
    is_flat = cv2.morphologyEx(image, cv2.MORPH_GRADIENT, square(3)) <= LOGO_FLATNESS
    faces = is_flat & (np.abs(image.astype(np.int16) - round(surround)) >= LOGO_CONTRAST)
    count, labels = cv2.connectedComponents(faces.view(np.uint8))
    within, without = (
        np.bincount(labels[part & faces], minlength=count) for part in (inside, ~inside)
    )
    logos = np.zeros(image.shape, np.uint8)
    for label in np.flatnonzero((within > 0) & ((without >= MIN_LOGO) | (within >= MIN_PLATE))):
        face = labels == label
        hull = cv2.convexHull(cv2.findNonZero(face.view(np.uint8)))
        is_small = cv2.contourArea(hull) < MAX_LOGO * np.count_nonzero(inside)
        if is_small and (without[label] >= MIN_LOGO or _bears_letters(image, face, hull)):
            cv2.fillConvexPoly(logos, hull, (1,))
    return cv2.dilate(logos, square(5)).view(bool)


def _bears_letters(image: Grey, face: Mask, hull: NDArray[Any]) -> bool:
    """Whether a face of one level, which is not a clipped echo's, frames marks that stand out."""
    x, y, width, height = cv2.boundingRect(hull)
    part = np.s_[y : y + height, x : x + width]
    levels, face = image[part].astype(np.int16), face[part]
    level = np.median(levels[face])
    framed = cv2.fillConvexPoly(np.zeros(face.shape, np.uint8), hull - (x, y), (1,)).view(bool)
    is_plain = np.abs(levels[framed] - level) <= PLATE_FLATNESS
    is_ink = np.abs(levels[framed] - level) >= INK_CONTRAST
    return bool(level < SATURATED and is_plain.mean() > 0.5 and is_ink.mean() > MIN_LETTERING)


def find_bold_text(image: Grey) -> Mask:
    """At half the size, bold strokes are thin. Unlike echoes, their cores are flat."""
    half = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    words = find_text(np.asarray(half, np.uint8), among_lines=False).view(np.uint8)
    text = cv2.resize(words, image.shape[::-1], interpolation=cv2.INTER_NEAREST).view(bool)
    levels = image[text]
    is_ink = len(levels) and np.subtract(*np.quantile(levels, (0.9, 0.6))) <= LOGO_FLATNESS
    return np.asarray(cv2.dilate(text.view(np.uint8), square(3)).view(bool) & bool(is_ink))


def find_text(image: Grey, *, among_lines: bool) -> Mask:
    """Words: rows of separate thin strokes with hard edges. An echo fades at its edges.

    Rings usually have labels, so among lines a fainter and shorter word counts.
    """
    contrast = np.asarray(cv2.morphologyEx(image, cv2.MORPH_TOPHAT, square(5)), np.uint8)
    # Halfway from what is behind a stroke up to the brightest level near it.
    ink = cv2.dilate(image, square(5))
    strokes = (ink >= INK) & (contrast >= INK_CONTRAST) & (contrast >= ink - image)
    is_harsh = np.count_nonzero(strokes) > HARSH * np.count_nonzero(image)
    joined = cv2.morphologyEx(strokes.view(np.uint8), cv2.MORPH_CLOSE, np.ones((1, 9), np.uint8))
    text = np.zeros(image.shape, bool)
    for contour in cv2.findContours(joined, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        x, y, width, height = cv2.boundingRect(contour)
        word = np.s_[y : y + height, x : x + width]
        if not TEXT_HEIGHTS[0] <= height <= min(width, TEXT_HEIGHTS[1]):
            continue
        # Harsh speckle makes strokes too, but then also above and below the word.
        around = strokes[max(0, y - 2 * height) : y + 3 * height, x : x + width]
        if is_harsh and around.sum() > (1 + MAX_CROWDING) * strokes[word].sum():
            continue
        if _is_word(contrast[word], strokes[word], LABEL if among_lines else WORD):
            rows = slice(max(0, y - 1), y + height + 2)
            text[rows] |= strokes[rows] & _rest_of_line(strokes[rows], x)
    return text


def _rest_of_line(strokes: Mask, start: int) -> Mask:
    """The columns that a word's line runs through, with its points, units and shorter words."""
    columns = np.flatnonzero(strokes.any(axis=0))
    phrases = np.split(columns, np.flatnonzero(np.diff(columns) > len(strokes)) + 1)
    line = next(phrase for phrase in phrases if phrase[-1] >= start)
    return np.isin(np.arange(strokes.shape[1]), line)


def _is_word(contrast: Grey, strokes: Mask, least: Evidence) -> bool:
    """Whether letters stand on one line, and rise sharply from what is behind them."""
    _, tops, widths, heights, _ = cv2.connectedComponentsWithStats(strokes.astype(np.uint8))[2][
        1:
    ].T
    feet = (tops + heights)[(heights >= 0.55 * len(strokes)) & (widths <= 2 * heights)]
    on_baseline = (np.abs(feet[:, None] - feet) <= 1).sum(axis=1).max(initial=0)
    is_sharp = np.quantile(contrast[strokes], 0.75) >= least.contrast
    return bool(on_baseline >= least.letters and 0.2 < strokes.mean() < 0.7 and is_sharp)
