"""Where the echoes of a decoded frame lie."""

import numpy as np

from sonar_perception.records import Grey


def fan_mask(image: Grey) -> Grey:
    """1 between the first and last lit pixel of each column. Each meets a fan in one stretch."""
    lit = image > 0
    inside = np.maximum.accumulate(lit, axis=0) & np.maximum.accumulate(lit[::-1], axis=0)[::-1]
    return inside.astype(np.uint8)
