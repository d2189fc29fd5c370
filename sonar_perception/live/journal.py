"""What was taught live. Lessons are kept as examples, and the model is fitted from them.

So they survive a crash and a change of model, and any one can be relabelled or removed.
"""

import time
from itertools import count
from pathlib import Path
from typing import NamedTuple

import msgspec

from sonar_perception.boxes import pairwise_iou
from sonar_perception.errors import SonarError
from sonar_perception.models.archive import SUFFIX
from sonar_perception.models.card import Provenance
from sonar_perception.models.lesson_store import Entry, Index, LessonStore
from sonar_perception.models.lessons import Lesson
from sonar_perception.models.model import Model
from sonar_perception.models.refiner_selection import FOUND_IOU
from sonar_perception.models.release_lessons import ReleaseLessons
from sonar_perception.models.teacher import Teacher
from sonar_perception.pipeline.pipeline import Pipeline
from sonar_perception.records import BACKGROUND, checked_label
from sonar_perception.sonar.frame import Frame

MAX_BOXES = 100  # In one lesson.
MAX_LESSONS, MAX_PIXELS = 500, 60_000_000  # Every lesson's picture is held in memory.


class Receipt(NamedTuple):
    number: int
    message: str


class Journal:
    """A change that raises has changed nothing. `model` is replaced last, in one step."""

    def __init__(self, base: Model, folder: Path) -> None:
        self._root, self._store = folder, LessonStore(folder / "lessons")
        self.folder = self._store.folder
        self._released = ReleaseLessons(base, folder)
        self.notes = list(self._released.notes())
        self._index = self._store.read_index()
        self._pictures = {e.number: self._store.read_picture(e.number) for e in self.entries()}
        self._teacher: Teacher | None = None
        self._start_from(self._released.count)

    @property
    def lessons(self) -> int:
        return self._released_count + len(self._index.entries)

    def entries(self) -> list[Entry]:
        return list(self._index.entries)

    def add(self, lesson: Lesson) -> Receipt:
        """The message says what the model now makes of the lesson's own frame."""
        if not (lesson.boxes or lesson.complete) or len(lesson.boxes) > MAX_BOXES:
            raise SonarError(f"a lesson takes 1 to {MAX_BOXES} boxes, not {len(lesson.boxes)}")
        picture = Frame(lesson.scene.image.copy())
        pixels = sum(frame.image.size for frame in (*self._pictures.values(), picture))
        if len(self._pictures) >= MAX_LESSONS or pixels > MAX_PIXELS:
            raise SonarError(
                f"{len(self._pictures)} lessons are all that the node can hold: remove some, or "
                "save the model and start from it with another state_folder"
            )
        entry = Entry.of(max(self._index.last_number, self._released_count) + 1, lesson)
        index = Index(last_number=entry.number, entries=[*self._index.entries, entry])
        pictures = self._pictures | {entry.number: picture}
        model = self._fit(index, pictures)
        message = _outcome(model, entry.lesson(picture))
        self._store.write_picture(entry.number, picture)
        self._commit(index, pictures, model)
        return Receipt(entry.number, message)

    def relabel(self, number: int, label: str, box: int | None = None) -> Receipt:
        """Give a lesson's box another label. `box` counts from 0, and None means all of them."""
        old, label = self._entry(number), checked_label(label)
        if not 0 <= (box or 0) < len(old.boxes):
            raise SonarError(f"lesson {number} has {len(old.boxes)} boxes, which count from 0")
        boxes = [
            b._replace(label=label) if box in (None, n) else b for n, b in enumerate(old.boxes)
        ]
        new = msgspec.structs.replace(old, boxes=boxes)
        entries = [new if entry is old else entry for entry in self._index.entries]
        index = msgspec.structs.replace(self._index, entries=entries)
        model = self._fit(index, self._pictures)
        message = _outcome(model, new.lesson(self._pictures[number]))
        self._commit(index, self._pictures, model)
        return Receipt(number, message)

    def remove(self, number: int) -> Receipt:
        gone = self._entry(number)
        entries = [entry for entry in self._index.entries if entry is not gone]
        index = msgspec.structs.replace(self._index, entries=entries)
        pictures = {entry.number: self._pictures[entry.number] for entry in entries}
        self._commit(index, pictures, self._fit(index, pictures))
        self._store.remove_picture(number)
        return Receipt(number, f"removed; {self.lessons} lessons remain")

    def undo(self) -> None:
        """Remove the newest lesson."""
        if self._index.entries:
            self.remove(self._index.entries[-1].number)
        elif self._released_count:
            self._start_from(self._released_count - 1)
            self._released.drop_last()
        else:
            raise SonarError("nothing was taught")

    def save(self) -> Path:
        """Write the model under a new name, so that no earlier save is ever replaced."""
        now = time.strftime("%Y%m%d-%H%M%S")
        paths = (self._root / f"taught-{now}-{number}{SUFFIX}" for number in count(1))
        path = next(path for path in paths if not path.exists())
        self.model.save(path)
        return path

    def drop_cache(self) -> None:
        """Free the networks' work on the lessons. The next lesson has to do it again."""
        self._teacher = None

    def _start_from(self, released_count: int) -> None:
        self._base = self._released.model(released_count)
        self._teacher, self._released_count = None, released_count
        self.model = self._fit(self._index, self._pictures)

    def _entry(self, number: int) -> Entry:
        if entry := next((e for e in self._index.entries if e.number == number), None):
            return entry
        if 0 < number <= self._released_count:
            raise SonarError(
                f"release 0.1 kept no picture of lesson {number}: it can only be undone"
            )
        raise SonarError(f"there is no lesson {number}")

    def _fit(self, index: Index, pictures: dict[int, Frame]) -> Model:
        if not index.entries:
            return self._base
        # Made at the first lesson, since it loads a detector for a model that has none.
        self._teacher = self._teacher or Teacher(self._base, extend=True)
        origin = Provenance(
            data=f"{len(index.entries)} live lessons",
            sources=tuple(entry.fingerprint for entry in index.entries),
        )
        return self._teacher.fit(
            (e.lesson(pictures[e.number]) for e in index.entries), origin
        ).model

    def _commit(self, index: Index, pictures: dict[int, Frame], model: Model) -> None:
        self._store.write_index(index)
        self._index, self._pictures, self.model = index, pictures, model


def _outcome(model: Model, lesson: Lesson) -> str:
    """What was learned, and whether the model now does as it was told on that frame."""
    labels = ", ".join(dict.fromkeys(label for _, label in lesson.boxes))
    learned = f"learned {labels or 'an empty frame'}"
    if lesson.frame.doubt:
        return f"{learned}, by name only: {lesson.frame.doubt}"
    found = Pipeline(model, track=False).process(lesson.frame)
    if not lesson.boxes:
        return f"{learned}; {len(found)} detections remain in it"
    overlaps = pairwise_iou(
        [box for box, _ in lesson.boxes], [detection.box for detection in found]
    )
    right = 0
    for (_, label), row in zip(lesson.boxes, overlaps, strict=True):
        names = {d.label.casefold() for d, iou in zip(found, row, strict=True) if iou >= FOUND_IOU}
        right += not names if label.casefold() == BACKGROUND else label.casefold() in names
    outcome = f"{learned}; {right} of {len(overlaps)} boxes now come out as taught in that frame"
    return outcome if right == len(overlaps) else f"{outcome}: teach the others in more frames"
