"""Finding the text and logos that a viewer drew on a fan."""

import cv2
import numpy as np

from sonar_perception.records import Grey
from sonar_perception.sonar.fan import Table
from sonar_perception.sonar.surround import Mask, square

# Text is at least this bright. Each pixel of it, and a word's best quarter, stand out by so much.
INK, INK_CONTRAST, WORD_CONTRAST = 140, 60, 120
LABEL_CONTRAST = 75  # In place of WORD_CONTRAST among rings, which usually have labels.
TEXT_HEIGHTS = (6, 48)
# A logo's face: how flat, how unlike the surround, its least area in pixels outside the fan, and
# its largest as a share of the fan.
LOGO_FLATNESS, LOGO_CONTRAST, MIN_LOGO, MAX_LOGO = 6, 40, 40, 0.15


def find_logos(image: Grey, inside: Mask, surround: float) -> Mask:
    """Flat shapes that reach into the fan from outside it, where no echo can."""
    is_flat = cv2.morphologyEx(image, cv2.MORPH_GRADIENT, square(3)) <= LOGO_FLATNESS
    faces = is_flat & (np.abs(image.astype(np.int16) - round(surround)) >= LOGO_CONTRAST)
    count, labels = cv2.connectedComponents(faces.view(np.uint8))
    within, without = (
        np.bincount(labels[part & faces], minlength=count) for part in (inside, ~inside)
    )
    logos = np.zeros(image.shape, np.uint8)
    for label in np.flatnonzero((within > 0) & (without >= MIN_LOGO)):
        hull = cv2.convexHull(cv2.findNonZero((labels == label).view(np.uint8)))
        if cv2.contourArea(hull) < MAX_LOGO * np.count_nonzero(inside):
            cv2.fillConvexPoly(logos, hull, (1,))
    return cv2.dilate(logos, square(5)).view(bool)


def find_text(image: Grey, word_contrast: int) -> Mask:
    """Words: rows of separate thin strokes with hard edges. An echo fades at its edges."""
    contrast = cv2.morphologyEx(image, cv2.MORPH_TOPHAT, square(5))
    # Halfway from what is behind a stroke up to the brightest level near it.
    ink = cv2.dilate(image, square(5))
    strokes = (ink >= INK) & (contrast >= INK_CONTRAST) & (contrast >= ink - image)
    joined = cv2.morphologyEx(strokes.view(np.uint8), cv2.MORPH_CLOSE, np.ones((1, 9), np.uint8))
    text = np.zeros(image.shape, bool)
    for contour in cv2.findContours(joined, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        x, y, width, height = cv2.boundingRect(contour)
        word = np.s_[y : y + height, x : x + width]
        is_tall = TEXT_HEIGHTS[0] <= height <= min(width, TEXT_HEIGHTS[1])
        if is_tall and _is_word(contrast[word], strokes[word], word_contrast):
            # With its points and units, which may stand apart.
            line = np.s_[max(0, y - 1) : y + height + 2, max(0, x - height) : x + width + height]
            text[line] |= strokes[line]
    return text


def _is_word(contrast: Table, strokes: Mask, word_contrast: int) -> bool:
    """Whether two or more letters stand on one line, and rise sharply from what is behind them."""
    _, _, sizes, _ = cv2.connectedComponentsWithStats(strokes.astype(np.uint8))
    tops, heights = sizes[1:, cv2.CC_STAT_TOP], sizes[1:, cv2.CC_STAT_HEIGHT]
    feet = np.sort((tops + heights)[heights >= 0.55 * len(strokes)])
    is_sharp = np.quantile(contrast[strokes], 0.75) >= word_contrast
    return bool((np.diff(feet) <= 1).any() and 0.2 < strokes.mean() < 0.7 and is_sharp)
