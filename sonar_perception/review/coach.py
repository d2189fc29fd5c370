"""Refitting the model in the background, whenever the checked boxes change."""

import threading
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache

from sonar_perception.errors import SonarError
from sonar_perception.io.labels.annotations import IGNORED
from sonar_perception.models.card import Provenance
from sonar_perception.models.lessons import Lesson
from sonar_perception.models.model import Model
from sonar_perception.models.teacher import Teacher
from sonar_perception.pipeline.detection import Detection
from sonar_perception.pipeline.pipeline import Pipeline
from sonar_perception.records import BACKGROUND, LabelledBox
from sonar_perception.review.checking import Check, check_on_last_frames
from sonar_perception.review.entries import Snapshot
from sonar_perception.review.project import Project
from sonar_perception.review.recordings import Library, Place
from sonar_perception.sonar.frame import Frame

MAX_LESSONS = 200  # Frames. Past this, an import would make every refit slow.
GOLDEN_RATIO = (1 + 5**0.5) / 2
CACHED_PROPOSALS = 256  # Frames.

# For each frame: its boxes, and whether they are all that it holds.
Syllabus = Mapping[Place, tuple[tuple[LabelledBox, ...], bool]]


@dataclass(frozen=True, eq=False)
class Fit:
    """A model, and what it was taught from."""

    generation: int
    pipeline: Pipeline
    syllabus: Syllabus
    taught: bool = False
    check: Check | None = None
    problem: str | None = None  # Why the newest boxes could not be learned.


def syllabus_of(snapshot: Snapshot, library: Library) -> Syllabus:
    """The checked frames of the open recordings, in their order."""
    syllabus = {}
    for key, labels in snapshot.checked.items():
        if place := library.place(key):
            boxes = tuple(sorted(LabelledBox(label.box, label.name) for label in labels))
            syllabus[place] = boxes, key in snapshot.complete
    return dict(sorted(syllabus.items()))


def lesson_of(place: Place, frame: Frame, syllabus: Syllabus, library: Library) -> Lesson:
    boxes, complete = syllabus[place]
    return Lesson(
        frame,
        [box for box in boxes if box.label != IGNORED],
        complete=complete,
        ignored=[box for box, label in boxes if label == IGNORED],
        source=str(library[place.source].path),
    )


class Coach:
    def __init__(self, base: Model, project: Project, library: Library, *, extend: bool) -> None:
        """With `extend`, the base keeps what it knows, and the project's boxes add to it."""
        self.base, self.extend, self._project, self._library = base, extend, project, library
        # Each teacher caches the networks' work on the frames of its latest fit.
        self._teacher, self._checker = Teacher(base, extend), Teacher(base, extend)
        self._frames: dict[Place, Frame] = {}
        self._lock = threading.Lock()
        self._revision = 0
        self.fit = Fit(0, Pipeline(base, track=False), {})
        self.proposals = lru_cache(CACHED_PROPOSALS)(self._propose)

    @property
    def is_behind(self) -> bool:
        return self._revision != self._project.snapshot().revision

    def catch_up(self) -> Fit:
        """The model for everything that is saved now. It waits for a refit if one is due."""
        with self._lock:
            snapshot = self._project.snapshot()
            if snapshot.revision != self._revision:
                syllabus = _limited(syllabus_of(snapshot, self._library), snapshot, self._library)
                if syllabus != self.fit.syllabus:
                    self.fit = self._refitted(syllabus)
                self._revision = snapshot.revision
            return self.fit

    def _refitted(self, syllabus: Syllabus) -> Fit:
        generation = self.fit.generation + 1
        names = {label for boxes, _ in syllabus.values() for _, label in boxes}
        if not (syllabus if self.extend else names - {BACKGROUND, IGNORED}):
            return Fit(generation, Pipeline(self.base, track=False), syllabus)
        try:
            lessons = list(self._lessons(syllabus))
            sources = ", ".join(sorted({self._library[place.source].name for place in syllabus}))
            origin = Provenance(data=f"{len(lessons)} reviewed frames of {sources}")
            model, held_out = self._teacher.fit(lessons, origin)
            check = Check.of(held_out) if held_out else None
            if self.extend:
                check = check_on_last_frames(self._checker, self.base, lessons)
        except SonarError as error:
            problem = f"the newest boxes were not learned: {error}"
            return replace(self.fit, syllabus=syllabus, problem=problem)
        pipeline = Pipeline(model, track=False)
        return Fit(generation, pipeline, syllabus, taught=True, check=check)

    def _lessons(self, syllabus: Syllabus) -> Iterable[Lesson]:
        self._frames = {place: self._frames[place] for place in syllabus if place in self._frames}
        for place in syllabus:
            if place not in self._frames:
                self._frames[place] = self._library.frame(place)
            yield lesson_of(place, self._frames[place], syllabus, self._library)

    def _propose(self, fit: Fit, place: Place) -> list[Detection]:
        return fit.pipeline.process(self._library.frame(place))


def _limited(syllabus: Syllabus, snapshot: Snapshot, library: Library) -> Syllabus:
    """At most MAX_LESSONS frames: those that were edited here, then imported ones, evenly spread.

    Each class keeps a frame, however rare it is.
    """
    if len(syllabus) <= MAX_LESSONS:
        return syllabus
    edited = [
        place
        for place in syllabus
        if any(label.origin != "imported" for label in snapshot.checked[library.key(place)])
    ]
    kept = {*{label: p for p, (boxes, _) in syllabus.items() for _, label in boxes}.values()}
    for group in (edited, list(syllabus)):
        rest = sorted((place for place in group if place not in kept), key=_turn)
        kept.update(rest[: max(MAX_LESSONS - len(kept), 0)])
    return {place: lesson for place, lesson in syllabus.items() if place in kept}


def _turn(place: Place) -> float:
    """A low-discrepancy order. Any first part is evenly spread, and an edit swaps just one frame.

    So the teacher's cache still serves for the others.
    """
    return place.number * GOLDEN_RATIO % 1
