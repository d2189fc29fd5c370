"""Plain statistics of a crop's contrast and speckle, which tell one sonar from another.

An encoder is trained to ignore just these. None of them changes when the gain scales a picture.
"""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

from sonar_perception.models.card import Domain
from sonar_perception.records import Floats, Grey

THUMBNAIL = (32, 32)
MIN_SIDE = 6  # A smaller crop has no measurable grain.
MAX_CROPS = 600  # Enough for a covariance of six statistics.
# How much each statistic varies between the objects of one sonar, as a standard deviation. A few
# examples of one scene vary less than the next dive will, so this counts as PRIOR_EXAMPLES more.
PRIOR_SPREAD = np.array([0.35, 0.2, 0.25, 0.15, 0.12, 0.12])
PRIOR_EXAMPLES = 20
# Crops alone do not tell how large their fan was drawn, so an odd one is tried at these scales too.
SMALLER_SCALES = (0.63, 0.4)
# The median and the 85th percentile of the Mahalanobis distance, for a Gaussian in six dimensions.
TYPICAL_DISTANCE, UNUSUAL_DISTANCE = 2.3, 3.1


def texture_statistics(crop: Grey) -> Floats:
    """Logarithms of contrast, of roughness in the dark parts, and of four measures of grain."""
    small = cv2.resize(crop, THUMBNAIL, interpolation=cv2.INTER_AREA).astype(np.float32)
    mean, deviation = (value.item() + 0.5 for value in cv2.meanStdDev(small))
    smooth = cv2.blur(small, (5, 5))
    roughness = cv2.mean(cv2.absdiff(small, smooth), (smooth < mean).view(np.uint8))[0] + 0.1
    steps_across = cv2.subtract(crop[:, 1:], crop[:, :-1], dtype=cv2.CV_16S)
    steps_along = cv2.subtract(crop[1:], crop[:-1], dtype=cv2.CV_16S)
    across, along, across_twice, along_twice = (
        cv2.norm(later, earlier, cv2.NORM_L1) / later.size + 0.05
        for later, earlier in (
            (crop[:, 1:], crop[:, :-1]),
            (crop[1:], crop[:-1]),
            (steps_across[:, 1:], steps_across[:, :-1]),
            (steps_along[1:], steps_along[:-1]),
        )
    )
    ratios = (
        deviation / mean,
        roughness / deviation,
        across / deviation,
        along / across,
        across_twice / across,
        along_twice / along,
    )
    return np.log(np.array(ratios, np.float32))


def _scaled(crop: Grey, scale: float) -> Grey:
    size = [max(MIN_SIDE, round(side * scale)) for side in crop.shape[::-1]]
    return np.asarray(cv2.resize(crop, size), np.uint8)


def _regained(crop: Grey, gain: float, offset: float) -> Grey:
    return np.asarray(cv2.addWeighted(crop, gain, crop, 0, offset), np.uint8)


# What an operator or a display may do to the same sonar's picture. On a dB scale gain is an offset.
CHANGES: tuple[Callable[[Grey], Grey], ...] = (
    lambda crop: _regained(crop, 1.6, 0),
    lambda crop: _regained(crop, 1, 30),
    lambda crop: _regained(crop, 1, -30),
    lambda crop: _scaled(crop, 0.6),
    lambda crop: _scaled(_scaled(crop, 2.5), 0.4),
)


def fit_domain(crops: Sequence[Grey], labels: Sequence[str], fan_rows: int = 0) -> Domain | None:
    """A Gaussian over the statistics of these crops, or None if all are too small to measure."""
    places = np.unique(np.linspace(0, len(crops) - 1, MAX_CROPS).astype(int)).tolist()
    usable = [crop for place in places if min((crop := crops[place]).shape) >= MIN_SIDE]
    if not usable:
        return None
    changed = [change(crop) for crop in usable for change in CHANGES]
    rows = np.array([texture_statistics(crop) for crop in (*usable, *usable, *changed)])
    prior = np.diag(PRIOR_SPREAD**2) * PRIOR_EXAMPLES / (PRIOR_EXAMPLES + len(usable))
    whitening = np.linalg.inv(np.linalg.cholesky(np.cov(rows.T) + prior))
    return Domain(
        labels=tuple(labels),
        fan_rows=fan_rows,
        mean=tuple(rows.mean(axis=0).tolist()),
        whitening=tuple(whitening.ravel().tolist()),
    )


def texture_distance(crop: Grey, domain: Domain, fan_rows: int = 0) -> float:
    """The Mahalanobis distance from the domain. `fan_rows` is the height of the crop's frame.

    Grain depends on resolution, so an unusual crop is also tried at the size that was taught.
    """
    if min(crop.shape) < MIN_SIDE:
        return TYPICAL_DISTANCE
    least = _mahalanobis(crop, domain)
    scales: Sequence[float] = SMALLER_SCALES
    if domain.fan_rows:
        scales = [domain.fan_rows / fan_rows] if 0 < domain.fan_rows < fan_rows else []
    for scale in scales:
        if least > UNUSUAL_DISTANCE:
            least = min(least, _mahalanobis(_scaled(crop, scale), domain))
    return least


def _mahalanobis(crop: Grey, domain: Domain) -> float:
    mean, whitening = _gaussian(domain)
    return math.hypot(*whitening.dot(texture_statistics(crop) - mean).tolist())


@lru_cache(maxsize=64)
def _gaussian(domain: Domain) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    return np.array(domain.mean), np.reshape(domain.whitening, (len(domain.mean), -1))
