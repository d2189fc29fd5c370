"""Teaching from boxed frames: which proposals are objects, where their boxes belong, and names."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import msgspec
import numpy as np

from sonar_perception.errors import SonarError
from sonar_perception.io.fingerprints import fingerprint
from sonar_perception.models import extending, refiner_fitting, teaching
from sonar_perception.models.box_coding import Proposals, in_whole_pixels
from sonar_perception.models.card import MAX_STAGES, Provenance, RefinerCard
from sonar_perception.models.catalogue import default_detector
from sonar_perception.models.embeddings import embedding_width
from sonar_perception.models.head import Head
from sonar_perception.models.held_out_frames import Counts, HeldOut
from sonar_perception.models.lesson_cache import LessonCache
from sonar_perception.models.lessons import Lesson, Scene
from sonar_perception.models.model import Model
from sonar_perception.models.refiner import Refiner, Stage
from sonar_perception.models.refiner_selection import Steps, match
from sonar_perception.records import BACKGROUND, Indices

FOLDS = 4
MAX_FINDING_FRAMES = 100  # More teach names alone. Finding gains little from them.


class Taught(NamedTuple):
    model: Model
    check: HeldOut | None  # None where too few frames are complete.


class Teacher:
    """Fits models to lessons, and keeps the networks' work from one fit to the next.

    Args:
        base: The model whose encoder and detector are used.
        extend: Whether to keep the base's classes, and what it was taught about finding.
        tap: The layer that gives the embeddings.
        detail: The `detail` that the model will be run with.

    Example:
        >>> taught = Teacher(sp.load_model("general")).fit(lessons)
        >>> print(taught.check.describe())
        >>> taught.model.save("mine.sonar")
    """

    def __init__(
        self, base: Model, extend: bool = False, tap: str | None = None, detail: float = 1.0
    ) -> None:
        self._base, self._adds = base, extend
        self._extends = extend and bool(base.labels)
        self._earlier = base.refiner if extend else None
        self._detector = base.detector or default_detector(base.encoder.runtime)
        tap = self._earlier.card.tap if self._earlier else base.tap_named(tap)
        self._cache = LessonCache(base.encoder, tap, self._detector, detail)

    def fit(self, lessons: Iterable[Lesson], origin: Provenance | None = None) -> Taught:
        """Teach from these lessons, which come in recording order."""
        lessons = list(lessons)
        scenes = self._in_one_spelling([lesson.scene for lesson in lessons])
        if not (self._adds or any(scene.object_labels for scene in scenes)):
            raise SonarError("there is nothing to teach from: no frame has an object's box")
        for lesson in [] if self._adds else lessons:
            lesson.frame.require_fan()
        origin = origin or Provenance(data=f"{len(lessons)} boxed frames")
        prints = (*origin.sources, *(fingerprint(lesson.frame.image) for lesson in lessons))
        origin = msgspec.structs.replace(origin, sources=tuple(dict.fromkeys(prints)))
        folds = _folds(scenes)
        head, held_out_heads = self._fit_names(scenes, folds, origin)
        model = replace(self._base, name=self._base.taught_name, head=head, refiner=self._earlier)
        # A node with given regions takes pictures that may be polar. They teach names alone.
        fans = [number for number, lesson in enumerate(lessons) if not lesson.frame.doubt]
        fans = [fans[place] for place in self._finding_frames(len(fans))]
        check = None
        if fans:
            model = replace(model, detector=self._detector)
            finding = [scenes[number] for number in fans]
            model, check = self._fit_finding(model, finding, folds[fans], origin, held_out_heads)
        self._cache.forget_unused()
        return Taught(model, check)

    def _finding_frames(self, count: int) -> Sequence[int]:
        if self._adds:  # A correction has to follow the newest lessons.
            return range(count)[-MAX_FINDING_FRAMES:]
        return teaching.evenly_spaced(count, MAX_FINDING_FRAMES)

    def _in_one_spelling(self, scenes: Sequence[Scene]) -> list[Scene]:
        labels = (label for scene in scenes for label in scene.labels)
        names = iter(teaching.class_names(labels, self._base.labels if self._extends else ()))
        return [scene._replace(labels=[next(names) for _ in scene.labels]) for scene in scenes]

    def _fit_names(
        self, scenes: Sequence[Scene], folds: Indices, origin: Provenance
    ) -> tuple[Head | None, dict[int, Head]]:
        """The head, and for each fold the head that was fitted without it."""
        encoder, tap = self._base.encoder, self._cache.tap
        crops = [crop for scene in scenes for crop in scene.crops()]
        labels = [label for scene in scenes for label in scene.labels]
        fan_rows = int(np.median([len(scene.image) for scene in scenes] or [0]))
        if self._extends and labels:
            old = self._base.head or extending.empty_head(encoder)
            return extending.extended_head(encoder, old, crops, labels, origin, fan_rows), {}
        if all(label.casefold() == BACKGROUND for label in labels):
            return (self._base.head if self._extends else None), {}
        copies = teaching.affordable_copies(encoder, len(crops))
        parts = [np.stack([self._cache.example_rows(s, n) for n in range(copies)]) for s in scenes]
        examples = teaching.Examples.of(
            encoder, tap, crops, labels, origin, rows=np.hstack(parts), fan_rows=fan_rows
        )
        of_boxes = np.repeat(folds, [len(scene.boxes) for scene in scenes])
        results = list(examples.cross_validate(of_boxes))
        if results:
            examples = examples.calibrated(np.vstack([fold.evidence for fold in results]))
        return examples.fit(), {f.number: Head(examples.card, f.head.centres) for f in results}

    def _fit_finding(
        self,
        model: Model,
        scenes: Sequence[Scene],
        folds: Indices,
        origin: Provenance,
        heads: dict[int, Head],
    ) -> tuple[Model, HeldOut | None]:
        count = refiner_fitting.proposals_needed(scenes)
        complete = [scene.complete for scene in scenes]
        with_objects = [scene.complete and len(scene.objects) > 0 for scene in scenes]
        can_check = sum(complete) >= FOLDS and len(set(folds[with_objects])) > 1
        if self._adds or not can_check:
            return self._corrected(model, scenes, count, origin), None
        fitted = refiner_fitting.fit_checked_stage(self._cache, scenes, folds, count)
        if fitted.steps != Steps():
            model = self._with_stages(model, [fitted.stage], count, origin)
        return model, self._check(model, fitted, heads)

    def _corrected(
        self, model: Model, scenes: Sequence[Scene], count: int, origin: Provenance
    ) -> Model:
        stages: Sequence[Stage] = ()
        known = np.zeros((0, embedding_width(model.encoder, self._cache.tap)), np.int8)
        if self._earlier:
            stages, count = self._earlier.stages, max(count, self._earlier.card.proposals)
            known = np.vstack([stage.centres.embeddings for stage in stages])
            origin = msgspec.structs.replace(origin, started_from=self._earlier.card.provenance)
        elif self._extends and self._base.head and self._base.head.card.tap == self._cache.tap:
            known = self._base.head.centres.embeddings
        if len(stages) == MAX_STAGES:
            raise SonarError(f"the model was extended {MAX_STAGES} times: teach it afresh")
        stage = refiner_fitting.fit_correction(self._cache, scenes, count, stages, known)
        return self._with_stages(model, [*stages, stage], count, origin)

    def _with_stages(
        self, model: Model, stages: Sequence[Stage], count: int, origin: Provenance
    ) -> Model:
        card = RefinerCard(
            encoder=model.encoder.digest,
            tap=self._cache.tap,
            provenance=origin,
            proposals=count,
            stages=tuple(stage.card for stage in stages),
        )
        return replace(model, refiner=Refiner(card, stages))

    def _check(
        self, model: Model, fitted: refiner_fitting.Fitted, heads: dict[int, Head]
    ) -> HeldOut:
        threshold, before, after, named = self._detector.card.threshold, [], [], 0

        def reported(found: Proposals) -> Proposals:
            return found.take(found.scores >= threshold)

        for frame in fitted.frames:
            scene = frame.scene
            found = frame.detections(fitted.steps, fitted.stage.card)
            boxes, scores = reported(in_whole_pixels(found, scene.image))
            namer = replace(model, head=heads.get(frame.fold, model.head))
            answers = namer.classify(map(scene.crop, boxes.tolist()))
            kept = np.array([label.casefold() != BACKGROUND for label, _ in answers], bool)
            found = Proposals(boxes, scores).take(kept)
            for row, place in zip(np.flatnonzero(kept), match(scene, found), strict=True):
                label, probability = answers[row]
                is_right = place >= 0 and label == scene.object_labels[place]
                named += bool(is_right and probability * scores[row] >= threshold)
            before.append((scene, reported(self._cache.proposals(scene))))
            after.append((scene, found))
        counts = Counts.of(after)
        return HeldOut(
            found=counts.found,
            missed=counts.missed,
            false=counts.false,
            frames=len(after),
            named=named,
            before=Counts.of(before),
            steps=fitted.steps,
        )


def _folds(scenes: Sequence[Scene]) -> Indices:
    """Runs of neighbouring frames, since a frame's neighbour is nearly the same picture."""
    folds = np.zeros(len(scenes), np.intp)
    complete = np.array([scene.complete for scene in scenes], bool)
    for members in (complete, ~complete):
        folds[members] = np.arange(members.sum()) * FOLDS // max(1, members.sum())
    return folds
