"""How far the navigation drifts, learned from objects that are seen again."""

import numpy as np

from sonar_perception.sonar.fan import Table

RATES = np.array([0, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.7, 1, 1.5, 2, 3, 5]) / 100  # Of the distance.
USUAL_RATE = 0.005  # That of a vehicle with a Doppler log.
# Exact navigation is the likeliest single case, and a rate far over the usual one is rare.
LOG_PRIOR = -RATES / (2 * USUAL_RATE) + (RATES == 0)
OUTLIERS = 0.002  # The density, for each square metre, of a match with the wrong object.
MIN_RATE_FOR_MATCHING = 0.001


def drift_variance(rate: float | Table, distance: float) -> float | Table:
    """Along each horizontal axis, when the RMS error is `rate` times the distance run."""
    return (rate * distance) ** 2 / 2


class Drift:
    """A posterior over the rate. A stated rate replaces it."""

    def __init__(self, stated_percent: float | None) -> None:
        self.stated_percent = stated_percent
        self.log_likelihood = np.zeros(len(RATES))
        self._update()

    @property
    def shown(self) -> float:
        """The rate that there is evidence for. It goes into the contacts' uncertainty."""
        return self._shown if self.stated_percent is None else self.stated_percent / 100

    @property
    def possible(self) -> float:
        """The rate to allow for when matching."""
        return self._possible if self.stated_percent is None else self.stated_percent / 100

    def restore(self, log_likelihood: list[float]) -> None:
        if len(log_likelihood) == len(RATES):
            self.log_likelihood = np.array(log_likelihood)
            self._update()

    def observe(self, miss: float, variance: float, distance_between: float) -> None:
        """Two passes put an object `miss` apart, with this variance on each axis from the views."""
        variances = variance + drift_variance(RATES, distance_between)
        densities = np.exp(-(miss**2) / (2 * variances)) / (2 * np.pi * variances)
        self.log_likelihood += np.log(densities + OUTLIERS)
        self._update()

    def _update(self) -> None:
        log_posterior = self.log_likelihood + LOG_PRIOR
        posterior = np.exp(log_posterior - log_posterior.max())
        self._shown = float(RATES[posterior.argmax()])
        rms = float(np.sqrt(posterior @ RATES**2 / posterior.sum()))
        self._possible = max(rms, MIN_RATE_FOR_MATCHING)
