"""`teach`: a new model from boxed frames, or from a data set."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec
import numpy as np

from sonar_perception.datasets import watertank
from sonar_perception.datasets.lessons import source_lessons, stored_lessons
from sonar_perception.datasets.public import open_dataset
from sonar_perception.errors import SonarError
from sonar_perception.evaluation.held_out import ENOUGH_EXAMPLES, describe_estimate, teach_dataset
from sonar_perception.io.listing import BAG_METADATA, visible_entries
from sonar_perception.io.outputs import check_output
from sonar_perception.log import log
from sonar_perception.models.card import Provenance
from sonar_perception.models.catalogue import TEACHING_BASE, load_model, model_file
from sonar_perception.models.lessons import Lesson
from sonar_perception.models.model import Model
from sonar_perception.models.teacher import FOLDS, Taught, Teacher
from sonar_perception.records import Spellings
from sonar_perception.reports.tables import Cell, Table
from sonar_perception.settings import SensorSettings

MAX_FRAMES = 400  # Of a longer recording, between half as many and this many are used.
RARE = 40  # A frame with one of a class's first so many boxes is always used.
WATERTANK_ROWS = 480
NO_CHECK = (
    f"Nothing was checked: that takes {FOLDS} labelled frames, and objects in several of them.\n"
    "So the detector is changed only for what looks much like these frames."
)
NAMES_ONLY = (
    "This data set holds no frames, so it taught names alone, and the detector is as it was.\n"
    "To teach finding too, give the recording and its --boxes."
)


@dataclass(frozen=True)
class Teaching:
    source: Path
    sensor: SensorSettings
    boxes: str | None = None
    ignored: Sequence[str] = ()
    model: str | None = None
    tap: str | None = None

    @property
    def is_recording(self) -> bool:
        """A data set is a folder of folders. Anything else needs boxes."""
        if self.boxes or not self.source.is_dir() or (self.source / BAG_METADATA).is_file():
            return True
        return not any(entry.is_dir() for entry in visible_entries(self.source))


def teach(job: Teaching, output: Path, *, overwrite: bool) -> str:
    name = job.model or TEACHING_BASE
    inputs = [job.source, job.boxes, model_file(name), job.sensor.sensor]
    check_output(output, inputs, overwrite=overwrite)
    taught, report = (_from_recording if job.is_recording else _from_dataset)(load_model(name), job)
    taught.save(output)
    written = f"Wrote {output}. Use it with  model:={output.resolve()}"
    return f"{report}\n\nLicence: {taught.licence}\n{written}"


def _from_recording(base: Model, job: Teaching) -> tuple[Model, str]:
    lessons = _thinned(source_lessons(job.source, job.sensor, job.boxes, job.ignored))
    origin = Provenance(data=f"{len(lessons)} boxed frames of {job.source.resolve().name}")
    taught = Teacher(base, tap=job.tap).fit(lessons, origin)
    spelt = Spellings(taught.model.labels)
    counts = Counter(spelt(label) for lesson in lessons for _, label in lesson.boxes)
    rows: list[list[Cell]] = [
        [label, count, "more examples" if count < ENOUGH_EXAMPLES else ""]
        for label in taught.model.labels
        if (count := counts[label])
    ]
    table = Table("classes", "", ["class", "boxes", "needs"], rows)
    return taught.model, f"{table.text()}\n\n{_describe_finding(taught)}"


def _from_dataset(base: Model, job: Teaching) -> tuple[Model, str]:
    """Names come from all the crops, and finding from the frames that the data set holds."""
    if job.ignored:
        raise SonarError("--ignore is for a recording's boxes: in a data set, remove the folder")
    data = open_dataset(job.source, job.sensor, lazy=True)
    model, estimate = teach_dataset(base, data, job.tap)
    names, finding = describe_estimate(estimate, data), NAMES_ONLY
    origin = Provenance(data=data.name, sources=data.sources, licence=data.licence)
    del data  # With a large data set, the frames need its memory.
    lessons = stored_lessons(job.source)
    if any(lesson.scene.object_labels for lesson in lessons):
        taught = Teacher(base, tap=job.tap).fit(lessons, origin)
        rows = int(np.median([len(lesson.frame.image) for lesson in lessons]))
        model = _in_fans_of(replace(taught.model, head=model.head), rows)
        finding = _describe_finding(taught)
    elif job.source.name == watertank.FRAMES:
        model = _in_fans_of(model, WATERTANK_ROWS)
    return model, f"{names}\n\n{finding}"


def _in_fans_of(model: Model, rows: int) -> Model:
    """Tell the head how high the frames were that its crops came from."""
    assert model.head
    card = model.head.card
    domains = tuple(msgspec.structs.replace(domain, fan_rows=rows) for domain in card.domains)
    return replace(
        model, head=replace(model.head, card=msgspec.structs.replace(card, domains=domains))
    )


def _describe_finding(taught: Taught) -> str:
    if not taught.check:
        return NO_CHECK
    return f"{taught.check.describe()}\nFrames of one dive are alike, so `evaluate` on another too."


def _thinned(lessons: Iterable[Lesson]) -> list[Lesson]:
    """Evenly spaced lessons and those of rare classes, without holding all of a long recording."""
    rare: dict[int, Lesson] = {}
    spaced: dict[int, Lesson] = {}
    seen, step, total = Counter[str](), 1, 0
    for total, lesson in enumerate(lessons, 1):
        labels = [label for _, label in lesson.boxes]
        if any(seen[label] < RARE for label in labels):
            rare[total] = lesson
        seen.update(labels)
        if total % step == 0:
            spaced[total] = lesson
        if len(spaced) > MAX_FRAMES:
            step *= 2
            spaced = {number: kept for number, kept in spaced.items() if number % step == 0}
    chosen = [lesson for _, lesson in sorted((rare | spaced).items())]
    if len(chosen) < total:
        log.info(f"teaching from {len(chosen)} of the {total} labelled frames")
    return chosen
