"""Average precision and F1 for boxes, as COCO defines them at an IoU of 0.5."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sonar_perception.boxes import average_precision_of, greedy_matches, intersections, pairwise_iou
from sonar_perception.io.labels.annotations import IGNORED
from sonar_perception.records import UNKNOWN, Box, LabelledBox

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


def _hits(frames: Sequence[ScoredFrame], *, named: bool) -> NDArray[Any]:
    matches = [match for frame in frames for match in match_boxes(frame, named=named)]
    return np.array([match is not None for match in matches], bool)


def average_precision(frames: Sequence[ScoredFrame], label: str | None = None) -> float:
    """Of one class, or with no label of finding any object whatever it is called."""
    if label is not None:
        frames = [
            ScoredFrame(
                [t for t in truth if t.label == label], [f for f in found if f.label == label]
            )
            for truth, found in frames
        ]
    scores = np.array([found.score for frame in frames for found in frame.found])
    hits = _hits(frames, named=False)[np.argsort(-scores, kind="stable")]
    return average_precision_of(hits, sum(len(frame.truth) for frame in frames))


def true_labels(frames: Sequence[ScoredFrame]) -> list[str]:
    return sorted({label for frame in frames for _, label in frame.truth})


def count_matches(frames: Sequence[ScoredFrame], *, named: bool) -> tuple[int, int, int]:
    """Found, missed and false: the true positives, false negatives and false positives."""
    hits = _hits(frames, named=named)
    found = int(hits.sum())
    return found, sum(len(frame.truth) for frame in frames) - found, len(hits) - found


def f1_score(frames: Sequence[ScoredFrame], *, named: bool) -> float:
    found, missed, false = count_matches(frames, named=named)
    return 2 * found / max(1, 2 * found + missed + false)


def above(frames: Sequence[ScoredFrame], threshold: float) -> list[ScoredFrame]:
    """What `detect` would have reported at this threshold. A name that is under it is withheld."""

    def reported(found: Found) -> Found:
        withheld = found.score < threshold
        return found._replace(label=UNKNOWN, score=found.objectness) if withheld else found

    return [
        ScoredFrame(truth, [reported(entry) for entry in found if entry.objectness >= threshold])
        for truth, found in frames
    ]
