"""Contacts against known positions: found, missed, duplicated and false."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sonar_perception.pipeline.assignment import optimal_pairs
from sonar_perception.survey.result import Ellipse

DEFAULT_RADIUS = 2.0  # Metres, seen from above.


class Mark(NamedTuple):
    """A contact or a known object."""

    name: str
    label: str  # Empty where it is not known.
    place: complex  # East + north * 1j, in metres.
    ellipse: Ellipse | None = None


class Match(NamedTuple):
    known: Mark
    contact: Mark | None
    duplicates: list[Mark]

    @property
    def error(self) -> float | None:
        return abs(self.contact.place - self.known.place) if self.contact else None

    @property
    def is_named_rightly(self) -> bool | None:
        if not (self.contact and self.known.label):
            return None
        return self.contact.label.casefold() == self.known.label.casefold()

    @property
    def is_in_ellipse(self) -> bool | None:
        if not (self.contact and self.contact.ellipse):
            return None
        major, minor, bearing = self.contact.ellipse
        offset = (self.known.place - self.contact.place) * np.exp(1j * np.radians(bearing - 90))
        return bool((offset.real * minor) ** 2 + (offset.imag * major) ** 2 <= (major * minor) ** 2)


class ContactScore(NamedTuple):
    matches: list[Match]  # One for each known object.
    false: list[Mark]

    @property
    def found(self) -> list[Match]:
        return [match for match in self.matches if match.contact]

    @property
    def duplicated(self) -> list[Match]:
        return [match for match in self.matches if match.duplicates]


def score_contacts(
    contacts: Sequence[Mark], known: Sequence[Mark], radius: float = DEFAULT_RADIUS
) -> ContactScore:
    """Pair them one to one. A contact left over is a duplicate near an object, and else false."""
    places = np.array([contact.place for contact in contacts])
    distances = np.abs(np.array([mark.place for mark in known])[:, None] - places)
    near = np.flatnonzero((distances <= radius).any(axis=0)).tolist()
    pairs = {
        row: near[column]
        for row, column in optimal_pairs(distances[:, near] ** 2, radius**2).items()
    }
    matches = [
        Match(mark, contacts[pairs[row]] if row in pairs else None, [])
        for row, mark in enumerate(known)
    ]
    for column in sorted(set(near) - set(pairs.values())):
        matches[distances[:, column].argmin()].duplicates.append(contacts[column])
    false = [contacts[column] for column in sorted(set(range(len(contacts))) - set(near))]
    return ContactScore(matches, false)
