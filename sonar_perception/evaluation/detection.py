"""Average precision and F1 for boxes, as COCO defines them at an overlap of 0.5."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sonar_perception.boxes import pairwise_iou
from sonar_perception.records import Box, LabelledBox

MIN_OVERLAP = 0.5
RECALL_STEPS = np.linspace(0, 1, 101)


class Found(NamedTuple):
    box: Box
    label: str
    score: float
    objectness: float = 1.0


class ScoredFrame(NamedTuple):
    truth: Sequence[LabelledBox]
    found: Sequence[Found]


def pair_up(frame: ScoredFrame, *, named: bool) -> list[int | None]:
    """For each found box, the true box that it claims. Higher scores choose first."""
    overlap = pairwise_iou([found.box for found in frame.found], [box for box, _ in frame.truth])
    claims: list[int | None] = [None] * len(frame.found)
    for row in sorted(range(len(claims)), key=lambda row: -frame.found[row].score):
        if named:
            overlap[row, [label != frame.found[row].label for _, label in frame.truth]] = 0
        if overlap[row].max(initial=0) >= MIN_OVERLAP:
            claims[row] = column = int(overlap[row].argmax())
            overlap[:, column] = 0
    return claims


def _hits(frames: Sequence[ScoredFrame], *, named: bool) -> NDArray[Any]:
    claims = [claim for frame in frames for claim in pair_up(frame, named=named)]
    return np.array([claim is not None for claim in claims], bool)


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
    right = np.cumsum(_hits(frames, named=False)[np.argsort(-scores, kind="stable")])
    recall = right / max(1, sum(len(frame.truth) for frame in frames))
    precision = np.maximum.accumulate((right / np.arange(1, len(right) + 1))[::-1])[::-1]
    return float(np.append(precision, 0)[np.searchsorted(recall, RECALL_STEPS)].mean())


def true_labels(frames: Sequence[ScoredFrame]) -> list[str]:
    return sorted({label for frame in frames for _, label in frame.truth})


def f1_score(frames: Sequence[ScoredFrame], *, named: bool) -> float:
    hits = _hits(frames, named=named)
    return float(2 * hits.sum() / max(1, len(hits) + sum(len(frame.truth) for frame in frames)))


def above(frames: Sequence[ScoredFrame], threshold: float) -> list[ScoredFrame]:
    """What `detect` would have reported at this threshold."""
    return [ScoredFrame(t, [f for f in found if f.objectness >= threshold]) for t, found in frames]
