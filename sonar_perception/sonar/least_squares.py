"""Moving a fan until its outline passes through points, of which many may be outliers."""

from collections.abc import Callable, Sequence

import numpy as np

from sonar_perception.sonar.fan import Fan, Table
from sonar_perception.sonar.guesses import sector

NUDGE = 0.05  # Of a step, for a numerical derivative.
DAMPING = 1e-3  # It holds still what no point bears on, such as a near arc out of view.


def free_steps(fan: Fan, *, turning: bool, stretching: bool) -> Table:
    """A row for each free parameter: a step in it that moves the outline by about a pixel."""
    return np.diag([1, 1, 1, 1, *[1 / fan.far] * 3])[[True] * 5 + [turning, stretching]]


def stepped(fan: Fan, step: Table) -> Fan:
    values = np.array([*fan[:4], fan.bearing_max, fan.direction, fan.stretch]) + step
    return sector(values[:2], *values[2:].tolist())


def jacobian(measure: Callable[[Fan], Table], fan: Fan, steps: Table) -> Table:
    """How a measure of the fan changes with each step."""
    moved = np.array([measure(stepped(fan, NUDGE * step)) for step in steps])
    return np.asarray((moved - measure(fan)) / NUDGE)


def normal_matrix(slopes: Table, weights: Table | float = 1.0) -> Table:
    return np.asarray((slopes * weights) @ slopes.T + DAMPING * np.eye(len(slopes)))


def adjusted(
    fan: Fan, residuals_of: Callable[[Fan], Table], steps: Table, scales: Sequence[float]
) -> Fan:
    """Iteratively reweighted least squares: a Gauss-Newton step for each scale of Tukey's loss."""
    for scale in scales:
        residuals, slopes = residuals_of(fan), jacobian(residuals_of, fan, steps)
        weights = (1 - (residuals / scale) ** 2).clip(0) ** 2
        change = np.linalg.solve(normal_matrix(slopes, weights), slopes @ (weights * residuals))
        fan = stepped(fan, -change @ steps)
    return fan
