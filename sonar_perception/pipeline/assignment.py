"""Optimal one-to-one matching."""

import lap  # SciPy's solver is as good, but importing it would cost the node 0.3 s and 40 MB.
import numpy as np
from numpy.typing import NDArray


def optimal_pairs(costs: NDArray[np.float64], limit: float) -> dict[int, int]:
    """Each matched row's column, at the least total cost. No pair costs more than `limit`."""
    if not costs.size:
        return {}
    _, columns, _ = lap.lapjv(np.minimum(costs, 2 * limit), extend_cost=True, cost_limit=limit)
    return {row: column for row, column in enumerate(columns.tolist()) if column >= 0}
