"""Timing several ways to do one thing, fairly."""

import time
from collections.abc import Callable, Mapping, Sequence
from itertools import cycle
from typing import NamedTuple, TypeVar

import numpy as np

Input = TypeVar("Input")

ROUNDS = 5


class Timing(NamedTuple):
    median: float  # Milliseconds.
    p99: float

    @classmethod
    def of(cls, seconds: Sequence[float]) -> "Timing":
        return cls(*np.quantile(np.multiply(seconds, 1000), [0.5, 0.99]).tolist())


def time_sides(
    sides: Mapping[str, Callable[[Input], object]], inputs: Sequence[Input], seconds: float
) -> dict[str, Timing]:
    """The sides take turns, so that a busy moment hurts them alike. Each gets `seconds` in all."""
    times: dict[str, list[float]] = {name: [] for name in sides}
    feeds = {name: cycle(inputs) for name in sides}
    for _ in range(ROUNDS):
        for name, call in sides.items():
            call(inputs[0])  # Untimed, to fill the caches again.
            now = time.perf_counter()
            end = now + seconds / ROUNDS
            while now < end:
                given, started = next(feeds[name]), time.perf_counter()
                call(given)
                now = time.perf_counter()
                times[name].append(now - started)
    return {name: Timing.of(taken) for name, taken in times.items()}
