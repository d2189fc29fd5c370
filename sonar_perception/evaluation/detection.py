"""Average precision and F1 for boxes, as COCO defines them at an IoU of 0.5."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sonar_perception.boxes import average_precision_of, greedy_matches, intersections, pairwise_iou
from sonar_perception.io.labels.annotations import IGNORED
from sonar_perception.records import UNKNOWN, Box, Indices, LabelledBox

MIN_IOU = 0.5
MIN_INSIDE = 0.5  # The share of a box's area in an ignored region, from which it is ignored too.


class Found(NamedTuple):
    box: Box
    label: str
    score: float
    objectness: float = 1.0


class ScoredFrame(NamedTuple):
    truth: Sequence[LabelledBox]
    found: Sequence[Found]


def match_boxes(frame: ScoredFrame, *, named: bool) -> list[int | None]:
    """For each found box, the true box that it matches. Higher scores choose first."""
    if not (frame.found and frame.truth):
        return [None] * len(frame.found)
    order = sorted(range(len(frame.found)), key=lambda row: -frame.found[row].score)
    ranked = [frame.found[row] for row in order]
    iou = pairwise_iou([found.box for found in ranked], [box for box, _ in frame.truth])
    if named:
        iou *= [[found.label == label for _, label in frame.truth] for found in ranked]
    columns = greedy_matches(iou, MIN_IOU)[np.argsort(order)].tolist()
    return [None if column < 0 else column for column in columns]


def without_ignored(truth: Sequence[LabelledBox], found: Sequence[Found]) -> ScoredFrame:
    """Ignored regions count neither way: not as objects, and what lies on them not as false."""
    regions = [box for box, label in truth if label == IGNORED]
    frame = ScoredFrame([entry for entry in truth if entry.label != IGNORED], found)
    if not regions:
        return frame
    inside = intersections([entry.box for entry in found], regions).max(axis=1)
    rows = zip(found, match_boxes(frame, named=False), inside, strict=True)
    kept = [
        entry
        for entry, match, area in rows
        if match is not None or area < MIN_INSIDE * entry.box.width * entry.box.height
    ]
    return frame._replace(found=kept)


@dataclass(frozen=True)
class Scoring:
    """Many frames' boxes, with their overlaps measured once for all thresholds and classes."""

    scores: NDArray[np.float64]  # This and the next three have a row for each found box.
    objectness: NDArray[np.float64]
    labels: NDArray[np.str_]
    counted: NDArray[np.bool_]
    true_labels: NDArray[np.str_]
    pairs: Indices  # A found and a true box that overlap enough, each found box's closest first.

    @classmethod
    def of(cls, frames: Sequence[ScoredFrame]) -> "Scoring":
        found: list[Found] = []
        true_labels: list[str] = []
        pairs: list[tuple[int, float, int]] = []
        for truth, entries in frames:
            if truth and entries:
                iou = pairwise_iou([entry.box for entry in entries], [box for box, _ in truth])
                pairs += (
                    (len(found) + row, -iou[row, column], len(true_labels) + column)
                    for row, column in zip(*(iou >= MIN_IOU).nonzero(), strict=True)
                )
            found += entries
            true_labels += (label for _, label in truth)
        return cls(
            scores=np.array([entry.score for entry in found], np.float64),
            objectness=np.array([entry.objectness for entry in found], np.float64),
            labels=np.array([entry.label for entry in found], str),
            counted=np.ones(len(found), bool),
            true_labels=np.array(true_labels, str),
            pairs=np.array([pair[::2] for pair in sorted(pairs)], np.intp).reshape(-1, 2),
        )

    @property
    def classes(self) -> list[str]:
        return sorted(set(self.true_labels.tolist()))

    def above(self, threshold: float) -> "Scoring":
        """What `detect` would have reported at this threshold. A name under it is withheld."""
        withheld = self.scores < threshold
        return replace(
            self,
            scores=np.where(withheld, self.objectness, self.scores),
            labels=np.where(withheld, UNKNOWN, self.labels),
            counted=self.counted & (self.objectness >= threshold),
        )

    def by_objectness(self) -> "Scoring":
        """Whether there is an object does not depend on how sure its name is."""
        return replace(self, scores=self.objectness)

    def hits(self, *, named: bool) -> NDArray[np.bool_]:
        """Whether each found box matches a true one. Higher scores choose first."""
        found, true = self.pairs.T
        usable = self.counted[found]
        if named:
            usable &= self.labels[found] == self.true_labels[true]
        pairs = self.pairs[usable]
        matches: dict[int, int] = {}
        taken: set[int] = set()
        for row, column in pairs[(-self.scores[pairs[:, 0]]).argsort(kind="stable")].tolist():
            if row not in matches and column not in taken:
                matches[row] = column
                taken.add(column)
        hits = np.zeros(len(self.scores), bool)
        hits[list(matches)] = True
        return hits

    def average_precision(self, label: str | None = None) -> float:
        """Of one class, or with no label of finding any object whatever it is called."""
        counted, objects = self.counted, len(self.true_labels)
        if label is not None:
            counted, objects = counted & (self.labels == label), (self.true_labels == label).sum()
        hits = replace(self, counted=counted).hits(named=label is not None)[counted]
        return average_precision_of(hits[(-self.scores[counted]).argsort(kind="stable")], objects)

    def counts(self, *, named: bool) -> tuple[int, int, int]:
        """Found, missed and false: the true positives, false negatives and false positives."""
        found = int(self.hits(named=named).sum())
        return found, len(self.true_labels) - found, int(self.counted.sum()) - found

    def f1(self, *, named: bool) -> float:
        found, missed, false = self.counts(named=named)
        return 2 * found / max(1, 2 * found + missed + false)

    def threshold_for(self, false_alarms: float, lowest: float) -> float:
        """The lowest threshold, in hundredths, that lets no more false alarms than this through."""
        scores = np.sort(self.objectness[self.counted & ~self.hits(named=False)])[::-1]
        if (allowed := int(false_alarms)) >= len(scores):
            return lowest
        return min(1, math.floor(100 * scores[allowed] + 1) / 100)


def average_precision(frames: Sequence[ScoredFrame], label: str | None = None) -> float:
    return Scoring.of(frames).average_precision(label)


def count_matches(frames: Sequence[ScoredFrame], *, named: bool) -> tuple[int, int, int]:
    return Scoring.of(frames).counts(named=named)


def f1_score(frames: Sequence[ScoredFrame], *, named: bool) -> float:
    return Scoring.of(frames).f1(named=named)
