"""Fitting a stage of the refiner: from complete frames, or as a correction near a few boxes."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from sonar_perception.models.box_coding import Proposals
from sonar_perception.models.card import StageCard
from sonar_perception.models.embeddings import Int8, embed_int8, mean_distance
from sonar_perception.models.kernel_ridge import (
    Centres,
    kernel_matrix,
    solve_ridge,
    spread_over_groups,
)
from sonar_perception.models.lesson_cache import MAX_PROPOSALS, LessonCache
from sonar_perception.models.lessons import Scene
from sonar_perception.models.refiner import OFFSETS, OUTPUTS, Stage, shortlist, with_matches
from sonar_perception.models.refiner_samples import Samples, draw_samples
from sonar_perception.models.refiner_selection import HeldOutFrame, Steps, choose_steps
from sonar_perception.models.teaching import unrelated_crops, unrelated_spread
from sonar_perception.models.template_fitting import TemplateExamples
from sonar_perception.models.templates import Templates
from sonar_perception.records import Floats, Indices

# The RBF kernel's bandwidth as a share of the samples' spread, and the ridge penalty.
BANDWIDTH, RIDGE = 0.35, 0.3
LOCAL_BANDWIDTH, LOCAL_RIDGE = 0.4, 0.1  # A correction reaches only what looks like its lessons.
TOLERATED_MISSES = 0.1  # Templates are tried where the detector overlooks a larger share.
MIN_PROPOSALS, CLUTTER_PROPOSALS = 5, 3
EXTRA_NEGATIVES = 4  # Weak proposals are the hard negatives, so more are learned from.
CENTRES, MAX_ANCHORS = 800, 300


class Fitted(NamedTuple):
    stage: Stage
    steps: Steps
    frames: list[HeldOutFrame]


def proposals_needed(scenes: Sequence[Scene], per_object: int = 1) -> int:
    """Enough for the objects of a busy frame, and a few for clutter. Each costs a crop's time."""
    busy = np.quantile([len(scene.objects) for scene in scenes], 0.75)
    count = math.ceil(per_object * busy) + CLUTTER_PROPOSALS
    return int(np.clip(count, MIN_PROPOSALS, MAX_PROPOSALS))


def _searched(scene: Scene, proposals: Proposals, templates: Templates | None) -> Proposals:
    return with_matches(proposals, templates.propose(scene.image)) if templates else proposals


class _Regression:
    """The samples' kernel, which the fits of all folds share."""

    def __init__(self, samples: Samples, gamma: float, ridge: float) -> None:
        kinds = samples.is_near + 2 * samples.is_drawn + 4 * samples.is_known
        self._chosen = spread_over_groups(kinds, CENTRES)
        self.centres, self._samples, self._ridge = samples.rows[self._chosen], samples, ridge
        self._kernel = kernel_matrix(samples.rows, self.centres, gamma)

    def kernel_of(self, scene: int) -> Floats:
        """The rows of one scene, which begin with its candidates as they are."""
        return self._kernel.compress(self._samples.scenes == scene, axis=0)

    def solve(self, scored: NDArray[np.bool_], moved: NDArray[np.bool_]) -> Floats:
        """Quality and support are fitted to the `scored` samples, and offsets to the `moved`."""
        parts = [
            solve_ridge(
                self._kernel.__getitem__,
                self._chosen,
                self._samples.targets[:, columns],
                used.astype(np.float32),
                self._ridge,
            )
            for columns, used in ((slice(OFFSETS.start), scored), (OFFSETS, moved))
        ]
        return np.hstack(parts)


def fit_checked_stage(
    cache: LessonCache, scenes: Sequence[Scene], folds: Indices, count: int
) -> Fitted:
    """A stage that looks at `count` proposals, with the steps that help on held-out folds."""
    threshold = cache.detector.card.threshold
    proposed = [shortlist(cache.proposals(scene), count, threshold) for scene in scenes]
    examples = TemplateExamples.gather(cache, scenes, [p.boxes for p in proposed], TOLERATED_MISSES)
    templates = {
        fold: examples.fit(np.flatnonzero(folds == fold).tolist()) if examples else None
        for fold in set(folds.tolist())
    }
    extra_count = proposals_needed(scenes, per_object=2) - count + EXTRA_NEGATIVES
    candidates, learned = [], []
    for scene, proposals, fold in zip(scenes, proposed, folds.tolist(), strict=True):
        candidates.append(_searched(scene, proposals, templates[fold]))
        extra = cache.proposals(scene).boxes[len(proposals.boxes) :][:extra_count]
        learned.append(np.vstack([candidates[-1].boxes, extra]))
    samples = draw_samples(cache, scenes, learned)
    gamma = 1 / (BANDWIDTH * _spread(cache, samples.rows))
    regression = _Regression(samples, gamma, RIDGE)
    frames = []
    for fold in templates:
        taught = folds[samples.scenes] != fold
        coefficients = regression.solve(taught & samples.is_known, taught & samples.is_near)
        for number in np.flatnonzero(folds == fold).tolist():
            scene, given = scenes[number], candidates[number]
            if scene.complete:
                outputs = regression.kernel_of(number)[: len(given.boxes)] @ coefficients
                frames.append(
                    HeldOutFrame(scene, fold, given, len(proposed[number].boxes), outputs)
                )
    steps, card = choose_steps(frames, gamma, threshold, can_search=examples is not None)
    coefficients = regression.solve(samples.is_known, samples.is_near) * steps.mask
    kept = examples.fit() if examples and steps.searches else None
    return Fitted(_stage(card, Centres(regression.centres, coefficients), kept), steps, frames)


def fit_correction(
    cache: LessonCache, scenes: Sequence[Scene], count: int, earlier: Sequence[Stage], known: Int8
) -> Stage:
    """A stage that changes only what looks like its lessons.

    It is held at zero on unlabelled proposals, and on the `known` embeddings of earlier teaching.
    """
    threshold, candidates = cache.detector.card.threshold, []
    for scene in scenes:
        proposals = shortlist(cache.proposals(scene), count, threshold)
        for stage in earlier:
            proposals = _searched(scene, proposals, stage.templates)
        candidates.append(proposals)
    examples = TemplateExamples.gather(cache, scenes, [p.boxes for p in candidates], 0)
    templates = examples.fit() if examples else None
    boxes = [_searched(*pair, templates).boxes for pair in zip(scenes, candidates, strict=True)]
    samples = draw_samples(cache, scenes, boxes)
    gamma = 1 / (LOCAL_BANDWIDTH * _spread(cache, samples.rows))
    crops = unrelated_crops()
    unrelated = embed_int8(cache.encoder, crops, len(crops), cache.tap)
    samples = _anchored(samples, np.vstack([unrelated, known[:: len(known) // MAX_ANCHORS + 1]]))
    regression = _Regression(samples, gamma, LOCAL_RIDGE)
    coefficients = regression.solve(
        np.ones_like(samples.is_near), samples.is_near | ~samples.is_known
    )
    return _stage(StageCard(gamma=gamma), Centres(regression.centres, coefficients), templates)


def _anchored(samples: Samples, anchors: Int8) -> Samples:
    no = np.zeros(len(anchors), bool)
    zeros = Samples(anchors, np.zeros((len(no), OUTPUTS), np.float32), no, no, np.full(len(no), -1))
    return Samples.joined([samples, zeros])


def _spread(cache: LessonCache, rows: Int8) -> float:
    unrelated = unrelated_spread(cache.encoder, cache.tap)
    return max(mean_distance(rows), unrelated) if len(rows) else unrelated


def _stage(card: StageCard, centres: Centres, templates: Templates | None) -> Stage:
    card = msgspec.structs.replace(card, templates=templates.card if templates else None)
    return Stage(card, centres, templates)
