"""Cutting data sets from recordings."""

from collections import defaultdict, deque
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from sonar_perception.datasets.background import background_box
from sonar_perception.datasets.manifest import CropRecord, FrameRecord, Region
from sonar_perception.datasets.scenes import SceneFinder
from sonar_perception.datasets.spans import Span
from sonar_perception.datasets.writer import DatasetWriter
from sonar_perception.errors import SonarError, blamed_on
from sonar_perception.io import fingerprints
from sonar_perception.io.labels.classes import UNLABELLED
from sonar_perception.io.sources.opening import open_source
from sonar_perception.log import log
from sonar_perception.models.lessons import Lesson
from sonar_perception.records import BACKGROUND, Box, LabelledBox
from sonar_perception.settings import SensorSettings
from sonar_perception.sonar.crops import check_inside, visible_part
from sonar_perception.sonar.frame import Frame
from sonar_perception.stamps import SECOND

FIRST_PATCH_SIZE = (64, 64)  # Of background patches, until objects have shown their sizes.
RECENT_SIZES = 100


class Cutter:
    """Adds crops to a data set, with their scenes and the fingerprints of their recordings."""

    def __init__(self, writer: DatasetWriter) -> None:
        self.writer = writer
        self._scenes = SceneFinder()
        self._without_group: list[tuple[CropRecord, int]] = []

    def add(
        self, source: str, frame: Frame, boxes: Sequence[LabelledBox], group: str = ""
    ) -> list[str]:
        """Cut the boxes, and return the files' names.

        Without a `group`, the crops get their scene's when `finish` is called. A frame without
        boxes still helps to recognise its recording.
        """
        prints = fingerprints.telling_fingerprints(frame.image)
        sources = self.writer.manifest.sources
        sources[source] = fingerprints.sample([*sources.get(source, ()), *prints])
        if not boxes:
            return []
        names, view = [], frame.upright()
        objects = [box for box, label in boxes if label != BACKGROUND]
        number = None if group else self._scenes.add(source, frame.stamp, view.image, objects)
        for box, label in boxes:
            place = visible_part(box, frame.image.shape)
            record = CropRecord(source, frame.stamp, place, group, prints)
            names.append(self.writer.add(view.crop(box), label or UNLABELLED, record))
            if number is not None:
                self._without_group.append((record, number))
        return names

    def finish(self) -> None:
        manifest, scenes = self.writer.manifest, self._scenes.scenes()
        for record, number in self._without_group:
            record.group = f"scene-{scenes[number]}"
        # A group's name must stay its own when crops are moved into another data set.
        marks: dict[str, str] = {}
        for name, record in manifest.crops.items():
            record.group += marks.setdefault(record.group, name[name.index("-") : -len(".png")])
            record.fingerprints += tuple(manifest.sources[record.source][:1])


def as_boxes(rows: ArrayLike) -> list[Box]:
    return [Box(*row) for row in np.asarray(rows).tolist()]


def cut_spans(cutter: Cutter, spans: Sequence[Span], settings: SensorSettings) -> None:
    """Turntable style: a fixed crop of every frame. Each span is a group."""
    by_source = defaultdict(list)
    for number, span in enumerate(spans, 1):
        by_source[span.source].append((f"span-{number}", span))
    for source, groups in by_source.items():
        empty, first, name = dict(groups), None, str(source.resolve())
        for frame in open_source(source, settings):
            first = frame.stamp if first is None else first
            height, width = frame.image.shape
            for group, span in groups:
                if span.start <= (frame.stamp - first) / SECOND < span.end:
                    empty.pop(group, None)
                    box = LabelledBox(span.roi or Box(0, 0, width, height), span.label)
                    with blamed_on(str(source)):
                        check_inside(box.box, frame.image.shape)
                        cutter.add(name, frame, [box], group)
        for span in empty.values():
            raise SonarError(f"{source} has no frame from {span.start} s to {span.end} s")


def cut_lessons(cutter: Cutter, lessons: Iterable[Lesson], backgrounds: int = 1) -> None:
    """Watertank style: labelled boxes, patches of their sizes from the empty fan, and frames."""
    random, doubt = np.random.default_rng(0), None
    sizes = deque([FIRST_PATCH_SIZE], RECENT_SIZES)
    for lesson in lessons:
        frame, view = lesson.frame, lesson.frame.upright()
        boxes = as_boxes(view.from_frame([box for box, _ in lesson.boxes]))
        ignored = as_boxes(view.from_frame(lesson.ignored))
        taken = [visible_part(box, view.image.shape) for box in boxes]
        sizes.extend((int(box.width), int(box.height)) for box in taken)
        patches: list[Box] = []
        # Where not every object has a box, a patch may hold one.
        for index in random.integers(len(sizes), size=backgrounds if lesson.complete else 0):
            if patch := background_box(view.image, taken + ignored + patches, sizes[index], random):
                patches.append(patch)
        labelled_patches = [
            LabelledBox(box, BACKGROUND) for box in as_boxes(view.to_frame(patches))
        ]
        names = cutter.add(lesson.source, frame, [*lesson.boxes, *labelled_patches])
        regions = [
            Region(box, name, is_patch=place >= len(boxes))
            for place, (box, name) in enumerate(zip(boxes + patches, names, strict=True))
        ]
        regions += map(Region, ignored)
        if frame.doubt:
            doubt = frame.doubt
        else:
            record = FrameRecord(
                lesson.source,
                frame.stamp,
                frame.name,
                frame.timed,
                lesson.complete,
                regions,
                view.fan,
            )
            cutter.writer.add_frame(view.image, record)
    if doubt:
        log.warning(f"these crops teach names, but not finding, since {doubt}")
