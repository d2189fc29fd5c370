"""How bright a frame is, judged on a sample of the pixels that are lit."""

from typing import NamedTuple

from sonar_perception.records import Grey

SAMPLE_SIDE = 48
SATURATED = 250
TOO_SATURATED = 0.05
DARK, DARK_QUANTILE = 56, 0.995  # A frame is dark if this share of what is lit is under this level.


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


def _lit_sample(image: Grey) -> Grey:
    sample = image[:: len(image) // SAMPLE_SIDE + 1, :: image.shape[1] // SAMPLE_SIDE + 1]
    return sample[sample > 0]
