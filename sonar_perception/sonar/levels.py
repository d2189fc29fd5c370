"""How bright a frame is, judged on a sample of the pixels that are lit, and undoing clipping."""

from typing import NamedTuple

import cv2
import numpy as np

from sonar_perception.records import Grey

SAMPLE_SIDE = 48
SATURATED = 250
TOO_SATURATED = 0.05
DARK, DARK_QUANTILE = 56, 0.995  # A frame is dark if this share of what is lit is under this level.
# A fan is overdriven if so much of it is saturated, and its median is this high.
OVERDRIVEN_SHARE, OVERDRIVEN_MEDIAN = 0.025, 100
USUAL_MEDIAN, LEAST_GAIN = 65, 0.35
PEAK_WIDTH = 0.014  # Of the fan's height: the depth at which a peak has two thirds of its height.


class Levels(NamedTuple):
    mean: float
    saturated: float  # A share.


def measure_levels(image: Grey) -> Levels:
    lit = _lit_sample(image)
    if not lit.size:
        return Levels(0, 0)
    return Levels(float(lit.mean()), float((lit >= SATURATED).mean()))


def exposure_fault(image: Grey) -> str | None:
    """`blank` for a frame that shows nothing, `dark` for one that barely does, or else None."""
    lit = _lit_sample(image)
    if not lit.size or lit.min() == lit.max():
        lit = image[image > 0]  # The sample may have missed a small echo.
    if not lit.size or (lit.min() == lit.max() and lit.size > image.size / 10):
        return "blank"
    return "dark" if (lit < DARK).mean() >= DARK_QUANTILE else None


def declipped(image: Grey) -> Grey:
    """An overdriven fan at the usual gain, with peaks where it clipped. Any other is left alone.

    The deeper a pixel lies in a clipped area, the stronger its echo is likely to have been.
    """
    lit = _lit_sample(image)
    if np.count_nonzero(lit >= SATURATED) <= OVERDRIVEN_SHARE * lit.size:
        return image
    if (median := float(np.median(lit))) < OVERDRIVEN_MEDIAN:
        return image
    gain = max(USUAL_MEDIAN / median, LEAST_GAIN)
    depth = cv2.distanceTransform((image >= SATURATED).view(np.uint8), cv2.DIST_L2, 3)
    peaks = 255 * (1 - gain) * (1 - np.exp(depth / (-PEAK_WIDTH * len(image))))
    return np.asarray(np.ceil(image * gain + peaks).clip(0, 255), np.uint8)


def _lit_sample(image: Grey) -> Grey:
    sample = image[:: len(image) // SAMPLE_SIDE + 1, :: image.shape[1] // SAMPLE_SIDE + 1]
    return sample[sample > 0]
