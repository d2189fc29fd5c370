"""A site: the passes that are taken to show one object. Once confirmed, it is a contact."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import msgspec
import numpy as np

from sonar_perception.records import UNKNOWN
from sonar_perception.sonar.fan import Table
from sonar_perception.stamps import SECOND
from sonar_perception.survey.contact import (
    MAX_VIEWS,
    Contact,
    as_matrix,
    as_vector,
    elect,
    fuse,
    spread_over,
)
from sonar_perception.survey.error_model import Errors, drift_variance
from sonar_perception.survey.passes import Pass, Progress

MIN_SIGHTINGS = 5  # Clear ones. A faint one counts as a fraction.
RETURN_SECONDS = 5  # After this long out of sight, an object is being passed again.
SHARED_ERROR = 0.015  # Share of the length by which all passes may miss the centre alike.
NOMINAL_ERRORS = Errors()
HORIZONTAL = np.diag([1.0, 1.0, 0.0])


class Belief(NamedTuple):
    """What some passes say together."""

    position: Table
    covariance: Table
    progress: Progress
    votes: dict[str, float]
    length: float


def combine(passes: Sequence[Pass], errors: Errors = NOMINAL_ERRORS) -> Belief:
    """In the coordinates of the latest pass, if the navigation has jumped since the others."""
    latest = max(passes, key=lambda one: one.progress.distance_run)
    length = max(passes, key=lambda one: one.sightings).length
    positions, doubt = np.array([one.position for one in passes]), np.zeros((3, 3))
    for row, one in enumerate(passes):
        if one.progress.jumped != latest.progress.jumped:
            jump = np.subtract(latest.progress.jumped, one.progress.jumped)
            moved = positions[row] + jump
            if math.dist(moved, latest.position) < math.dist(one.position, latest.position):
                # The jump may have been the fault, so the old place stays inside the ellipse.
                positions[row], doubt = moved, np.outer(jump, jump) / 4
    if errors.view_bias:
        positions -= errors.view_bias * np.array([one.line_of_sight for one in passes]) * length
    position, covariance = fuse(
        positions, errors.view_scale**2 * np.array([one.covariance for one in passes])
    )
    votes: dict[str, float] = {}
    for one in passes:
        for label, weight in one.votes.items():
            votes[label] = votes.get(label, 0) + weight
    distance_run = sum(one.progress.distance_run for one in passes) / len(passes)
    progress = Progress(distance_run, latest.progress.jumped)
    return Belief(position, covariance + doubt, progress, votes, length)


def name_agreement(first: dict[str, float], second: dict[str, float]) -> float:
    """The overlap of two tallies of votes, from 0 to 1. Unknown agrees with every name."""
    totals = sum(first.values()) or 1, sum(second.values()) or 1
    shared = sum(
        min(weight / totals[0], second.get(label, 0) / totals[1])
        for label, weight in first.items()
        if label != UNKNOWN
    )
    return min(shared + first.get(UNKNOWN, 0) / totals[0] + second.get(UNKNOWN, 0) / totals[1], 1)


def count_returns(passes: Sequence[Pass]) -> int:
    """A track that broke and began again is still one time past the object."""
    ordered = sorted(passes, key=lambda one: one.first_seen)
    gaps = (later.first_seen - earlier.last_seen for earlier, later in pairwise(ordered))
    return sum(gap > RETURN_SECONDS * SECOND for gap in gaps)


class Site(msgspec.Struct, eq=False):
    passes: dict[int, Pass]  # By their keys.
    id: int | None = None  # Given when it is first confirmed.
    alerted: bool = False
    forgotten_sightings: int = 0  # Those of the passes that made room for others.

    @property
    def sightings(self) -> int:
        return self.forgotten_sightings + sum(one.sightings for one in self.passes.values())

    def is_confirmed(self) -> bool:
        passes = list(self.passes.values())
        if sum(one.support for one in passes) < MIN_SIGHTINGS:
            return False
        return any(one.motion == "still" for one in passes) or count_returns(passes) > 0

    def contact(self, errors: Errors) -> Contact:
        assert self.id
        passes = sorted(self.passes.values(), key=lambda one: one.first_seen)
        belief = combine(passes, errors)
        longest = max(passes, key=lambda one: one.sightings)
        label, best = elect(belief.votes), max(passes, key=lambda one: one.picture_worth)
        drift = drift_variance(errors.drift_rate, belief.progress.distance_run) * HORIZONTAL
        shared = (SHARED_ERROR * longest.length) ** 2 * np.eye(3)
        return Contact(
            id=self.id,
            label=label,
            score=(belief.votes.get(label) or max(belief.votes.values()))
            / sum(one.sightings for one in passes),
            position=as_vector(belief.position),
            covariance=as_matrix(belief.covariance + drift + shared),
            length=longest.length,
            width=longest.width,
            sightings=self.sightings,
            passes=1 + count_returns(passes),
            first_seen=passes[0].first_seen,
            last_seen=max(one.last_seen for one in passes),
            views=spread_over([view for one in passes for view in one.views], MAX_VIEWS),
            best=best.best,
            picture=best.picture,
        )
