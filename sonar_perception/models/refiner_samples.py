"""The refiner's training samples: proposals and jittered boxes, with what it should predict."""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sonar_perception.boxes import pairwise_iou
from sonar_perception.models.box_coding import Boxes, apply_offsets, offsets_between, share_inside
from sonar_perception.models.embeddings import Int8
from sonar_perception.models.lesson_cache import LessonCache
from sonar_perception.models.lessons import Scene
from sonar_perception.models.refiner import OFFSETS, OUTPUTS, QUALITY, SUPPORT
from sonar_perception.records import Floats, Indices

# Quality rises from 0 to 1 between these IoUs. A box is moved only if it has the first.
NEAR_IOU, GOOD_IOU = 0.2, 0.65
MOSTLY = 0.5  # A box with this share of its area in a region belongs to that region.
# The deviation of the offsets of the most jittered copy of a box. The first is not jittered.
JITTER = np.array([0.29, 0.29, 0.48, 0.48])
JITTERED_ROWS, MIN_JITTERS, MAX_JITTERS = 1400, 6, 24


class Samples(NamedTuple):
    rows: Int8
    targets: Floats  # All zero where the lessons do not say what a box holds.
    is_near: NDArray[np.bool_]  # Whether the box overlaps an object enough to be moved onto it.
    is_drawn: NDArray[np.bool_]  # Whether it is a copy of a box that the user drew.
    scenes: Indices

    @classmethod
    def joined(cls, parts: Iterable["Samples"]) -> "Samples":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    @property
    def is_known(self) -> NDArray[np.bool_]:
        known: NDArray[np.bool_] = self.targets[:, SUPPORT] > 0
        return known


def _targets(scene: Scene, boxes: Boxes) -> tuple[Floats, NDArray[np.bool_]]:
    def mostly_in(regions: Boxes) -> NDArray[np.bool_]:
        return np.asarray(share_inside(boxes, regions).max(axis=1, initial=0) > MOSTLY)

    objects, targets = scene.objects, np.zeros((len(boxes), OUTPUTS), np.float32)
    overlaps = pairwise_iou(boxes, objects)
    iou = overlaps.max(axis=1, initial=0)
    near = iou > NEAR_IOU
    background = mostly_in(scene.boxes) | (scene.complete & ~mostly_in(scene.ignored))
    background |= pairwise_iou(boxes, scene.empty_boxes).max(axis=1, initial=0) > NEAR_IOU
    targets[:, QUALITY] = ((iou - NEAR_IOU) / (GOOD_IOU - NEAR_IOU)).clip(0, 1)
    targets[:, SUPPORT] = near | background
    if near.any():
        targets[near, OFFSETS] = offsets_between(
            boxes[near], objects[overlaps[near].argmax(axis=1)]
        )
    return targets, near


def _jittered(boxes: Boxes, count: int) -> Boxes:
    """Copies of each box. A smaller count gives the first of the same, so the cache holds them."""
    # Golden-ratio steps cover the range from no jitter to the most evenly, at any count.
    strength = (np.arange(count) * 0.618 % 1)[:, None] * JITTER
    copies = [np.zeros((0, 4))]
    for box in boxes:
        noise = np.random.default_rng(zlib.crc32(box.tobytes())).normal(size=(count, 4))
        copies.append(apply_offsets(np.tile(box, (count, 1)), (noise * strength).astype("f4")))
    return np.vstack(copies)


def draw_samples(
    cache: LessonCache, scenes: Sequence[Scene], candidates: Sequence[Boxes]
) -> Samples:
    """Each scene's candidates as they are and mirrored, and jittered copies of its boxes."""
    drawn = max(1, sum(len(scene.boxes) for scene in scenes))
    count = int(np.clip(JITTERED_ROWS // drawn, MIN_JITTERS, MAX_JITTERS)) // 2 * 2

    def parts() -> Iterator[Samples]:
        for number, (scene, proposed) in enumerate(zip(scenes, candidates, strict=True)):
            copies = _jittered(scene.boxes, count)
            for mirrored in (False, True):
                own = copies[int(mirrored) :: 2]
                boxes = np.vstack([proposed, own])
                targets, near = _targets(scene, boxes)
                if mirrored:
                    targets[:, OFFSETS.start] *= -1
                is_drawn = np.arange(len(boxes)) >= len(proposed)
                rows = cache.context_rows(scene, boxes, mirrored=mirrored)
                yield Samples(rows, targets, near, is_drawn, np.full(len(boxes), number))

    return Samples.joined(parts())
