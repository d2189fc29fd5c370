"""Choosing, on held-out frames, which of the refiner's steps to keep."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from sonar_perception.boxes import average_precision_of, greedy_matches, pairwise_iou
from sonar_perception.models.box_coding import Proposals, nms_with_box_voting, share_inside
from sonar_perception.models.card import StageCard
from sonar_perception.models.lessons import Scene
from sonar_perception.models.refiner import OFFSETS, OUTPUTS, QUALITY, SUPPORT, revised
from sonar_perception.models.refiner_samples import MOSTLY
from sonar_perception.records import Floats, Indices

FOUND_IOU, TIGHT_IOU = 0.5, 0.7
PRIOR_WEIGHTS = (0.3, 0.7)  # The exponents on the detector's score that are tried.
STEP_COST = 0.01  # The least gain in merit that is worth a step, and its time on every frame.
# A fold's refiner lacks a quarter of the frames, and often whole classes, so it understates what
# the final one gains. Scoring and moving are each allowed this share of what the detector lacks.
HEADROOM_ALLOWANCE = 0.08
OPERATING_POINTS = np.linspace(0.1, 0.7, 25)
F1_TOLERANCE = 0.03  # Operating points this near the best are as good, and their mean is taken.
NEXT_DIVE = 0.8  # Scores are lower on another dive than on held-out frames, and so is the point.
MATCHED_NOTHING, MATCHED_IGNORED = -1, -2


class Steps(NamedTuple):
    rescores: bool = False
    moves: bool = False
    searches: bool = False  # With templates.
    prior_weight: float = 0.0

    @property
    def mask(self) -> Floats:
        """One for each of the refiner's outputs that is used."""
        mask = np.zeros(OUTPUTS, np.float32)
        mask[[QUALITY, SUPPORT]], mask[OFFSETS] = self.rescores, self.moves
        return mask


class HeldOutFrame(NamedTuple):
    """A complete scene, as a refiner that was fitted without it sees it."""

    scene: Scene
    fold: int
    candidates: Proposals
    from_detector: int  # How many of the candidates, which come before the templates'.
    outputs: Floats

    def detections(self, steps: Steps, card: StageCard) -> Proposals:
        rows = slice(None if steps.searches else self.from_detector)
        given = self.candidates.take(rows)
        return nms_with_box_voting(
            revised(given, given.boxes, self.outputs[rows] * steps.mask, card)
        )


def match(scene: Scene, found: Proposals, min_iou: float = FOUND_IOU) -> Indices:
    """The object that each box finds. The boxes come best first, and choose in that order."""
    matches = greedy_matches(pairwise_iou(found.boxes, scene.objects), min_iou)
    ignored = share_inside(found.boxes, scene.ignored).max(axis=1, initial=0) > MOSTLY
    return np.where(ignored & (matches == MATCHED_NOTHING), MATCHED_IGNORED, matches)


class Ranking(NamedTuple):
    """All frames' detections, best first."""

    scores: Floats
    hits: NDArray[np.bool_]
    objects: int

    @classmethod
    def of(
        cls, frames: Sequence[HeldOutFrame], found: Sequence[Proposals], min_iou: float
    ) -> "Ranking":
        pairs = zip(frames, found, strict=True)
        matches = np.concatenate([match(frame.scene, boxes, min_iou) for frame, boxes in pairs])
        scores = np.concatenate([boxes.scores for boxes in found])
        order = np.argsort(-scores, kind="stable")
        order = order[matches[order] != MATCHED_IGNORED]
        return cls(scores[order], matches[order] >= 0, sum(len(f.scene.objects) for f in frames))

    def f1(self, threshold: float) -> float:
        reported = self.scores >= threshold
        return float(2 * self.hits[reported].sum() / max(1, reported.sum() + self.objects))

    def operating_point(self) -> float:
        f1 = np.array([self.f1(point) for point in OPERATING_POINTS])
        return NEXT_DIVE * float(OPERATING_POINTS[f1 >= f1.max() - F1_TOLERANCE].mean())


def _merit(
    frames: Sequence[HeldOutFrame], steps: Steps, gamma: float, threshold: float
) -> tuple[float, StageCard]:
    """A weighted mean of AP, AP for tight boxes and F1, and the card that earns it."""
    card = StageCard(gamma=gamma, prior_weight=steps.prior_weight)
    found = [frame.detections(steps, card) for frame in frames]
    loose, tight = (Ranking.of(frames, found, iou) for iou in (FOUND_IOU, TIGHT_IOU))
    point = threshold
    if steps.rescores:
        point = loose.operating_point()
        card = msgspec.structs.replace(card, operating_point=(point, threshold))
    figures = [*(average_precision_of(r.hits, r.objects) for r in (loose, tight)), loose.f1(point)]
    return float(np.average(figures, weights=(2, 1, 2))), card


def choose_steps(
    frames: Sequence[HeldOutFrame], gamma: float, threshold: float, *, can_search: bool
) -> tuple[Steps, StageCard]:
    """The steps with the best merit. One that changes a good detector has to prove itself."""
    rescoring = product([True], (True, False), {False, can_search}, PRIOR_WEIGHTS)
    options = [Steps(), Steps(moves=True), *(Steps(*option) for option in rescoring)]
    results = {steps: _merit(frames, steps, gamma, threshold) for steps in options}
    allowance = HEADROOM_ALLOWANCE * (1 - results[Steps()][0])

    def worth(steps: Steps) -> float:
        learned = steps.rescores + steps.moves
        return results[steps][0] + allowance * learned - STEP_COST * (learned + steps.searches)

    best = max(options, key=worth)
    return best, results[best][1]
