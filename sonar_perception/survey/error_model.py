"""How far the navigation drifts and how exact the views are, learned from objects seen again.

Two passes miss each other by the errors of their views, and by the drift between them. The drift
grows with the distance run and keeps its direction for a while, which tells the two apart.
"""

import math
from typing import NamedTuple

import numpy as np

from sonar_perception.sonar.fan import Table

RATES = np.array([0, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.7, 1, 1.5, 2, 3, 5]) / 100  # Of the distance.
USUAL_RATE = 0.005  # That of a vehicle with a Doppler log.
VIEW_SCALES = np.array([0.25, 0.35, 0.5, 0.7, 1, 1.4, 2, 2.8])  # Of a pass's standard deviation.
# Exact navigation is the likeliest single case, and a rate far over the usual one is rare.
LOG_PRIOR = (4 * (RATES == 0) - RATES / (2 * USUAL_RATE))[:, None] - np.log(VIEW_SCALES) ** 2
DRIFT_PRIOR = RATES[:, None, None, None] ** 2 / 2 * np.eye(2)  # Of the drift per metre.
STEADY_SHARE = 0.85  # Of its variance: the part that keeps its direction,
DRIFT_PERSISTENCE = 200.0  # over this many metres.
OUTLIERS = 0.002  # The density, for each square metre, of a match with the wrong object.
MIN_RATE_FOR_MATCHING = 0.003  # Exact navigation cannot be told from a drift that is yet to show.
MIN_VIEW_SCALE = 0.35  # Passes from one side agree with each other better than with the truth.


class Errors(NamedTuple):
    drift_rate: float  # The RMS error for each metre run.
    view_scale: float


def drift_variance(rate: float | Table, distance: float) -> float | Table:
    """Along each horizontal axis, when the RMS error is `rate` times the distance run."""
    return (rate * distance) ** 2 / 2


class ErrorModel:
    """A posterior over a grid of drift rates and view scales. A stated rate is taken as it is."""

    def __init__(self, stated_percent: float | None, log_likelihood: list[float]) -> None:
        self.stated_percent = stated_percent
        self.log_likelihood = np.reshape(log_likelihood or 0 * LOG_PRIOR, LOG_PRIOR.shape)
        self._run = 0.0
        self._drift, self._doubt = np.zeros((2, 1)), STEADY_SHARE * DRIFT_PRIOR
        self._update()

    @property
    def likeliest(self) -> Errors:
        """What there is evidence for. It goes into the contacts' uncertainty."""
        if self.stated_percent is None:
            return self._likeliest
        return self._likeliest._replace(drift_rate=self.stated_percent / 100)

    @property
    def possible_drift(self) -> float:
        """The rate to allow for when matching."""
        return self._possible if self.stated_percent is None else self.stated_percent / 100

    def observe(self, miss: Table, covariance: Table, earlier_run: float, run: float) -> None:
        """The pass at `run` metres puts an object `miss` from where that at `earlier_run` did.

        `covariance` is what their views alone would give. Each cell of the grid has a Kalman
        filter for the drift per metre, and gains the likelihood of its prediction.
        """
        kept = math.exp(-abs(run - self._run) / DRIFT_PERSISTENCE)
        self._run, between = run, run - earlier_run
        drift = kept * self._drift
        doubt = kept**2 * self._doubt + (1 - kept**2) * STEADY_SHARE * DRIFT_PRIOR
        noise = VIEW_SCALES[:, None, None] ** 2 * covariance
        spread = noise + between**2 * (doubt + (1 - STEADY_SHARE) * DRIFT_PRIOR)
        precision, innovation = np.linalg.inv(spread), miss[:, None] - between * drift
        squared_distance = (innovation * (precision @ innovation)).sum(axis=(-2, -1))
        densities = np.exp(-squared_distance / 2) / (math.tau * np.sqrt(np.linalg.det(spread)))
        self.log_likelihood += np.log(densities + OUTLIERS)
        inlier = (densities / (densities + OUTLIERS))[..., None, None]
        gain = inlier * between * doubt @ precision
        self._drift, self._doubt = drift + gain @ innovation, doubt - between * gain @ doubt
        self._update()

    def _update(self) -> None:
        log_posterior = self.log_likelihood + LOG_PRIOR
        posterior = np.exp(log_posterior - log_posterior.max())
        posterior /= posterior.sum()
        of_rates, of_scales = posterior.sum(axis=1), posterior.sum(axis=0)
        scale = max(float(VIEW_SCALES[of_scales.argmax()]), MIN_VIEW_SCALE)
        rate = RATES[of_rates.argmax()]
        if rate:  # A very steady drift is explained by a low rate too, so its own size counts.
            size = np.linalg.norm((posterior[..., None, None] * self._drift).sum(axis=(0, 1)))
            rate = max(rate, RATES[np.abs(RATES - size).argmin()])
        self._likeliest = Errors(float(rate), scale)
        self._possible = max(float(np.sqrt(of_rates @ RATES**2)), MIN_RATE_FOR_MATCHING)
