"""One object on the map."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TypeVar

import msgspec
import numpy as np

from sonar_perception.records import UNKNOWN, Box
from sonar_perception.sonar.fan import Table

Vector = tuple[float, float, float]
Matrix = tuple[Vector, Vector, Vector]
Item = TypeVar("Item")

MAX_VIEWS = 24
MIN_NAME_SHARE = 0.25  # Of the votes. A name with fewer leaves the object unknown.


class View(msgspec.Struct, frozen=True, gc=False):
    """One sighting: a box in a frame."""

    source: str
    frame: int  # Its number in the source.
    stamp: int
    box: Box
    label: str
    score: float


class Contact(msgspec.Struct, frozen=True, gc=False):
    """An object that was seen to stay in one place. Lengths are in metres."""

    id: int
    label: str
    score: float  # The mean over its sightings, in which those with another name count as 0.
    position: Vector  # In the world frame.
    covariance: Matrix
    length: float  # The longer side of its boxes.
    width: float
    sightings: int
    passes: int
    first_seen: int
    last_seen: int
    views: tuple[View, ...]  # Some of the sightings, spread over all.
    best: View
    picture: bytes  # A JPEG of the best view.


def as_vector(values: Table) -> Vector:
    x, y, z = values.tolist()
    return x, y, z


def as_matrix(values: Table) -> Matrix:
    return as_vector(values[0]), as_vector(values[1]), as_vector(values[2])


def spread_over(items: Sequence[Item], most: int) -> tuple[Item, ...]:
    return tuple(items[:: math.ceil(len(items) / most) or 1])


def elect(votes: Mapping[str, float]) -> str:
    """The name with most votes. Views that could not name the object do not count against it."""
    names = {label: weight for label, weight in votes.items() if label != UNKNOWN}
    best = max(names, key=names.__getitem__, default=UNKNOWN)
    return best if names.get(best, 0) >= MIN_NAME_SHARE * sum(votes.values()) else UNKNOWN


def fuse(positions: Table, covariances: Table) -> tuple[Table, Table]:
    """The inverse-covariance weighted mean, with a covariance that grows if they disagree."""
    if len(positions) == 1:
        return positions[0], covariances[0]
    weights = np.linalg.inv(covariances)
    covariance = np.linalg.inv(weights.sum(axis=0))
    offsets = positions - positions[0]  # Positions may be as large as UTM's.
    mean = covariance @ np.einsum("nij,nj->i", weights, offsets)
    chi_squared = np.einsum("ni,nij,nj->", offsets - mean, weights, offsets - mean)
    return positions[0] + mean, covariance * max(1, chi_squared / (3 * len(positions) - 3))


def merged(contacts: Sequence[Contact]) -> Contact:
    """Contacts that a person says are one object. It keeps the first one's id."""
    position, covariance = fuse(
        np.array([contact.position for contact in contacts]),
        np.array([contact.covariance for contact in contacts]),
    )
    votes: Counter[str] = Counter()
    for contact in contacts:
        votes[contact.label] += contact.score * contact.sightings  # type: ignore[assignment]
    label, sightings = elect(votes), sum(contact.sightings for contact in contacts)
    views = sorted((view for contact in contacts for view in contact.views), key=lambda v: v.stamp)
    return msgspec.structs.replace(
        max(contacts, key=lambda contact: contact.sightings),
        id=contacts[0].id,
        label=label,
        score=votes[label] / sightings,
        position=as_vector(position),
        covariance=as_matrix(covariance),
        sightings=sightings,
        passes=sum(contact.passes for contact in contacts),
        first_seen=min(contact.first_seen for contact in contacts),
        last_seen=max(contact.last_seen for contact in contacts),
        views=spread_over(views, MAX_VIEWS),
    )
