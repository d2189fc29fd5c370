"""Time stamps, which are whole nanoseconds everywhere."""

import numpy as np
from numpy.typing import ArrayLike

SECOND = 10**9


def stamp_text(stamp: int) -> str:
    """Seconds, with every nanosecond kept."""
    return f"{'-' * (stamp < 0)}{abs(stamp) // SECOND}.{abs(stamp) % SECOND:09d}"


def median_period(stamps: ArrayLike) -> float | None:
    """The usual step between frames, in the stamps' own unit; None if they never advance."""
    steps = np.diff(stamps)
    return float(np.median(steps[steps > 0])) if (steps > 0).any() else None
