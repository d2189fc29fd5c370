"""Data association: which site each pass belongs to.

A pass is matched afresh whenever its estimate improves, so an early mistake does not last. Only
the sites in nearby cells of a grid are looked at, so the size of the map does not matter.
"""

import heapq
import math
from collections.abc import Collection, Iterator

import msgspec
import numpy as np

from sonar_perception.survey.contact import Contact
from sonar_perception.survey.error_model import ErrorModel, Errors, drift_variance
from sonar_perception.survey.passes import Pass
from sonar_perception.survey.site import HORIZONTAL, Belief, Site, combine, name_agreement

CELL = 4.0  # Metres.
MAX_SEARCH = 12.0  # Metres. An object that drift has moved farther becomes another contact.
NEAREST = 4  # Sites that are compared in full.
MAX_PASSES = 16  # For each site.
MAX_UNCONFIRMED = 2000  # The oldest of these sites are forgotten.

# A match is made if it is likelier than a new object. Costs are negative log-likelihood ratios.
NEW_OBJECT_DENSITY = 0.003  # For each square metre.
OTHER_NAME_COST = 2.5
SIZE_SIGMA = 0.5  # Of the logarithm of the ratio between two lengths.
VIEW_ERROR = 0.2  # Share of the length: from another side, another part of an object echoes.
HEIGHT_ERROR = 0.5  # Metres. Heights are the least sure, and tides change them.

Cell = tuple[int, int]


class ContactMap:
    def __init__(self, errors: ErrorModel) -> None:
        self.errors = errors
        self.last_id = 0
        self.confirmed: dict[int, Site] = {}
        self.changed: set[int] = set()  # Ids that were added, changed or removed, until cleared.
        self._cells: dict[Cell, dict[Site, Belief]] = {}
        self._cell_of: dict[Site, Cell] = {}
        self._unconfirmed: dict[Site, None] = {}  # Oldest first.
        self._open: dict[int, Site] = {}  # The site of each pass that is still going on.
        self._contacts: dict[int, tuple[Errors, Contact]] = {}

    def contact(self, number: int) -> Contact:
        errors = self.errors.likeliest
        if self._contacts.get(number, (None,))[0] != errors:
            self._contacts[number] = errors, self.confirmed[number].contact(errors)
        return self._contacts[number][1]

    def restore(self, site: Site) -> None:
        self._file(site)

    def update(self, key: int, found: Pass, seen_with: Collection[int]) -> Site | None:
        """Put a pass with the site that it fits best, or alone. One that moves goes nowhere."""
        before = self._open.pop(key, None)
        if before:
            del before.passes[key]
        site = None
        if found.motion != "moving":
            own = before if before and not before.passes else Site({})
            site = self._best_site(found, seen_with, before) or own
            site.passes[key], self._open[key] = found, site
            if before and not before.passes:
                site.alerted |= before.alerted
            self._file(site)
        if before and before is not site:
            self._file(before)
        return site

    def close(self, key: int) -> None:
        """The pass is over, and stays where it is."""
        if not (site := self._open.pop(key, None)):
            return
        found, others = site.passes[key], [one for k, one in site.passes.items() if k != key]
        if others and found.motion == "still":
            self._learn_errors(found, others)
        closed = {k: one for k, one in site.passes.items() if k not in self._open}
        best = max(closed, key=lambda k: closed[k].picture_worth)
        del closed[best]
        for k, one in closed.items():
            site.passes[k] = msgspec.structs.replace(one, picture=b"", picture_worth=-1.0)
        if len(closed) >= MAX_PASSES:
            weakest = min(closed, key=lambda k: (closed[k].motion == "still", closed[k].sightings))
            site.forgotten_sightings += site.passes.pop(weakest).sightings
            self._file(site)

    def _learn_errors(self, found: Pass, others: list[Pass]) -> None:
        steady = [
            o for o in others if o.motion == "still" and o.progress.jumped == found.progress.jumped
        ]
        if steady:
            self.errors.observe(max(steady, key=lambda one: one.progress.distance_run), found)

    def _best_site(
        self, found: Pass, seen_with: Collection[int], changed: Site | None
    ) -> Site | None:
        """The grid's belief about `changed` still holds this pass, and so is out of date."""
        free = (
            (math.dist(belief.position[:2].tolist(), found.position[:2]), order, site, belief)
            for order, (site, belief) in enumerate(self._nearby(found))
            if site.passes and site.passes.keys().isdisjoint(seen_with)
        )
        best, lowest = None, 0.0
        for _, _, site, belief in heapq.nsmallest(NEAREST, free):
            if site is changed:
                belief = combine(list(site.passes.values()))
            if (cost := self._cost(found, belief)) < lowest:
                best, lowest = site, cost
        return best

    def _nearby(self, found: Pass) -> Iterator[tuple[Site, Belief]]:
        progress, (x, y, _) = found.progress, found.position
        spread = math.sqrt(found.covariance[0][0] + found.covariance[1][1])
        reach = (
            2 * found.length + 4 * spread + 3 * self.errors.possible_drift * progress.distance_run
        )
        reach = min(reach + math.hypot(*progress.jumped), MAX_SEARCH)
        (west, south), (east, north) = _cell(x - reach, y - reach), _cell(x + reach, y + reach)
        for column in range(west, east + 1):
            for row in range(south, north + 1):
                if sites := self._cells.get((column, row)):
                    yield from sites.items()

    def _cost(self, found: Pass, belief: Belief) -> float:
        """Below zero, the pass is likelier to show this object than a new one."""
        between = found.progress.distance_run - belief.progress.distance_run
        view_variance = (VIEW_ERROR * max(found.length, belief.length)) ** 2
        covariance = belief.covariance + found.covariance
        covariance += (
            drift_variance(self.errors.possible_drift, between) + view_variance
        ) * HORIZONTAL
        covariance[2, 2] += HEIGHT_ERROR**2 + view_variance
        offset = found.position - belief.position
        offsets = [offset]
        if found.progress.jumped != belief.progress.jumped:
            offsets.append(offset - found.progress.jumped + belief.progress.jumped)
        squared_distance = min(float(o @ np.linalg.solve(covariance, o)) for o in offsets)
        area = math.tau * math.sqrt(covariance[0, 0] * covariance[1, 1] - covariance[0, 1] ** 2)
        return (
            squared_distance / 2  # Mahalanobis.
            + math.log(area * NEW_OBJECT_DENSITY)
            + OTHER_NAME_COST * (1 - name_agreement(found.votes, belief.votes))
            + (math.log(found.length / belief.length) / SIZE_SIGMA) ** 2 / 2
        )

    def _file(self, site: Site) -> None:
        """Bring the grid and the lists up to date with a site that has changed."""
        self._remove(site)
        if not site.passes:
            return
        belief = combine(list(site.passes.values()))
        cell = self._cell_of[site] = _cell(*belief.position[:2].tolist())
        self._cells.setdefault(cell, {})[site] = belief
        if site.is_confirmed():
            if not site.id:
                site.id = self.last_id = self.last_id + 1
            self.confirmed[site.id] = site
            self.changed.add(site.id)
            return
        self._unconfirmed[site] = None
        if len(self._unconfirmed) > MAX_UNCONFIRMED:
            self._remove(next(iter(self._unconfirmed)))

    def _remove(self, site: Site) -> None:
        if cell := self._cell_of.pop(site, None):
            del self._cells[cell][site]
            if not self._cells[cell]:
                del self._cells[cell]
        self._unconfirmed.pop(site, None)
        if site.id and self.confirmed.pop(site.id, None):
            self._contacts.pop(site.id, None)
            self.changed.add(site.id)


def _cell(x: float, y: float) -> Cell:
    return math.floor(x / CELL), math.floor(y / CELL)
