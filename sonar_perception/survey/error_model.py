"""The errors of the navigation and of the views, learned from objects that are seen again.

Two passes miss each other for three reasons. The drift grows with the distance run between them,
and keeps its direction for a while. The view bias lies along each line of sight, as when boxes
take in the shadow or only the near side. The rest is noise.
"""

import math
from typing import NamedTuple

import numpy as np

from sonar_perception.survey.passes import Pass

RATES = np.array([0, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.7, 1, 1.5, 2, 3, 5]) / 100  # Of the distance.
USUAL_RATE = 0.005  # That of a vehicle with a Doppler log.
# Factors on a pass's standard deviation.
VIEW_SCALES = np.array([0.18, 0.25, 0.35, 0.5, 0.7, 1, 1.4, 2, 2.8])
# Exact navigation is the likeliest single case, and a rate far over the usual one is rare.
LOG_PRIOR = (4 * (RATES == 0) - RATES / (2 * USUAL_RATE))[:, None] - np.log(VIEW_SCALES) ** 2
OUTLIERS = 0.002  # The density, for each square metre, of a match with the wrong object.

STEADY_SHARE = 0.85  # Of the drift's variance: the part that keeps its direction,
DRIFT_PERSISTENCE = 200.0  # over this many metres.
BIAS_SIGMA = 0.1  # Of the view bias, which is a share of the object's length.
BIAS_STEP = 0.02  # It is rounded to this, so that not every pass moves every contact.
# A filter's state is the drift per metre in x and y, and the view bias.
DRIFT_COVARIANCE = RATES[:, None, None, None] ** 2 / 2 * np.diag([1, 1, 0])
STATE_PRIOR = STEADY_SHARE * DRIFT_COVARIANCE + np.diag([0, 0, BIAS_SIGMA**2])

MIN_RATE_FOR_MATCHING = 0.003  # Exact navigation cannot be told from a drift that is yet to show.
MIN_VIEW_SCALE = 0.25  # Passes from one side agree with each other better than with the truth.


class Errors(NamedTuple):
    drift_rate: float = 0.0  # The RMS error for each metre run.
    view_scale: float = 1.0
    view_bias: float = 0.0  # Positive where boxes lie beyond their objects.


def drift_variance(rate: float, distance: float) -> float:
    """Along each horizontal axis, when the RMS error is `rate` times the distance run."""
    return (rate * distance) ** 2 / 2


class ErrorModel:
    """A bank of Kalman filters, one for each drift rate and view scale, weighted by likelihood."""

    def __init__(self, stated_percent: float | None, stored: list[float]) -> None:
        """A stated rate is taken as it is. `stored` is what `as_list` gave, or empty."""
        self.stated_percent = stated_percent
        self._run = 0.0
        self._log_likelihood = np.zeros(LOG_PRIOR.shape)
        self._states = np.zeros((*LOG_PRIOR.shape, 3, 1))
        self._covariances = np.broadcast_to(STATE_PRIOR, (*LOG_PRIOR.shape, 3, 3)).copy()
        if len(stored) == len(self.as_list()):
            self._run, start = stored[0], 1
            for part in self._log_likelihood, self._states, self._covariances:
                part.flat[:], start = stored[start : start + part.size], start + part.size
        self._summarise()

    def as_list(self) -> list[float]:
        parts = self._run, self._log_likelihood, self._states, self._covariances
        values: list[float] = np.concatenate(parts, axis=None).tolist()
        return values

    @property
    def likeliest(self) -> Errors:
        """What there is evidence for. It goes into the contacts' positions and uncertainties."""
        if self.stated_percent is None:
            return self._likeliest
        return self._likeliest._replace(drift_rate=self.stated_percent / 100)

    @property
    def possible_drift(self) -> float:
        """The rate to allow for when matching."""
        return self._possible if self.stated_percent is None else self.stated_percent / 100

    def observe(self, earlier: Pass, later: Pass) -> None:
        """Two passes of one object."""
        self._predict(later.progress.distance_run)
        between = later.progress.distance_run - earlier.progress.distance_run
        sight = np.subtract(later.line_of_sight, earlier.line_of_sight)[:2] * later.length
        design = np.column_stack([between * np.eye(2), sight])
        noise = (
            VIEW_SCALES[:, None, None] ** 2 * np.add(later.covariance, earlier.covariance)[:2, :2]
        )
        unsteady = (1 - STEADY_SHARE) * DRIFT_COVARIANCE
        spread = design @ (self._covariances + unsteady) @ design.T + noise
        innovation = np.subtract(later.position, earlier.position)[:2, None] - design @ self._states
        precision = np.linalg.inv(spread)
        squared_distance = (innovation * (precision @ innovation)).sum(axis=(-2, -1))
        densities = np.exp(-squared_distance / 2) / (math.tau * np.sqrt(np.linalg.det(spread)))
        self._log_likelihood += np.log(densities + OUTLIERS)
        inlier = (densities / (densities + OUTLIERS))[..., None, None]
        gain = inlier * self._covariances @ design.T @ precision
        self._states += gain @ innovation
        self._covariances -= gain @ design @ self._covariances
        self._summarise()

    def _predict(self, run: float) -> None:
        kept, self._run = math.exp(-abs(run - self._run) / DRIFT_PERSISTENCE), run
        decay = np.diag([kept, kept, 1])
        self._states = decay @ self._states
        self._covariances = decay @ self._covariances @ decay
        self._covariances += (1 - kept**2) * STEADY_SHARE * DRIFT_COVARIANCE

    def _summarise(self) -> None:
        log_posterior = self._log_likelihood + LOG_PRIOR
        posterior = np.exp(log_posterior - log_posterior.max())
        posterior /= posterior.sum()
        of_rates, of_scales = posterior.sum(axis=1), posterior.sum(axis=0)
        *drift, bias = np.tensordot(posterior, self._states, 2).ravel().tolist()
        if rate := RATES[of_rates.argmax()]:
            # A very steady drift is explained by a low rate too, so its own size counts.
            rate = max(rate, RATES[np.abs(RATES - math.hypot(*drift)).argmin()])
        self._likeliest = Errors(
            drift_rate=float(rate),
            view_scale=max(float(VIEW_SCALES[of_scales.argmax()]), MIN_VIEW_SCALE),
            view_bias=round(bias / BIAS_STEP) * BIAS_STEP,
        )
        self._possible = max(math.sqrt(of_rates @ RATES**2), MIN_RATE_FOR_MATCHING)
