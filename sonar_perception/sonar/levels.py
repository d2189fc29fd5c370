"""How bright a frame is, judged on a sample of the pixels that are lit."""

from typing import NamedTuple

from sonar_perception.records import Grey

SAMPLE_SIDE = 48
SATURATED = 250
TOO_SATURATED = 0.05


class Levels(NamedTuple):
    mean: float
    saturated: float  # A share.


def measure_levels(image: Grey) -> Levels:
    sample = image[:: len(image) // SAMPLE_SIDE + 1, :: image.shape[1] // SAMPLE_SIDE + 1]
    lit = sample[sample > 0]
    if not lit.size:
        return Levels(0, 0)
    return Levels(float(lit.mean()), float((lit >= SATURATED).mean()))
