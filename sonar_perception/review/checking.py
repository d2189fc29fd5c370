"""Found, missed and false on held-out frames."""

from collections.abc import Sequence
from typing import NamedTuple

from sonar_perception.evaluation.detection import Found, ScoredFrame, count_matches, without_ignored
from sonar_perception.io.labels.annotations import IGNORED
from sonar_perception.models.held_out_frames import HeldOut
from sonar_perception.models.lessons import Lesson
from sonar_perception.models.model import Model
from sonar_perception.models.teacher import FOLDS, Teacher
from sonar_perception.pipeline.pipeline import Pipeline
from sonar_perception.records import BACKGROUND, LabelledBox


class Check(NamedTuple):
    frames: int
    found: int
    missed: int
    false: int
    named: int  # Found, and given the right name.
    found_before: int  # By the model that teaching started from.

    @classmethod
    def of(cls, held: HeldOut) -> "Check":
        return cls(held.frames, held.found, held.missed, held.false, held.named, held.before.found)


def check_on_last_frames(teacher: Teacher, base: Model, lessons: Sequence[Lesson]) -> Check | None:
    """For a model that is extended, which the teacher does not cross-validate: one fold."""
    complete = [lesson for lesson in lessons if lesson.complete]
    held = complete[len(complete) - len(complete) // FOLDS :]
    if not held:
        return None
    model = teacher.fit(lesson for lesson in lessons if lesson not in held).model
    after, before = _scored(model, held), _scored(base, held)
    return Check(
        len(held),
        *count_matches(after, named=False),
        named=count_matches(after, named=True)[0],
        found_before=count_matches(before, named=False)[0],
    )


def _scored(model: Model, lessons: Sequence[Lesson]) -> list[ScoredFrame]:
    pipeline, frames = Pipeline(model, track=False), []
    for lesson in lessons:
        truth = [box for box in lesson.boxes if box.label != BACKGROUND]
        truth += [LabelledBox(box, IGNORED) for box in lesson.ignored]
        found = [Found(one.box, one.label, one.score) for one in pipeline.process(lesson.frame)]
        frames.append(without_ignored(truth, found))
    return frames
