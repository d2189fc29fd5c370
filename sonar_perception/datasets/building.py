"""Cutting data sets from recordings."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sonar_perception.boxes import pairwise_iou
from sonar_perception.datasets import similarity
from sonar_perception.datasets.background import background_box
from sonar_perception.datasets.spans import Span
from sonar_perception.datasets.store import CropRecord, DatasetWriter
from sonar_perception.errors import SonarError, blamed_on
from sonar_perception.io import fingerprints
from sonar_perception.io.labels.annotations import Annotations
from sonar_perception.io.sources.opening import Recording, open_source
from sonar_perception.log import log
from sonar_perception.records import BACKGROUND, Box, Floats, LabelledBox
from sonar_perception.settings import SensorSettings
from sonar_perception.sonar.crops import check_inside, cut, visible_part
from sonar_perception.sonar.frame import Frame
from sonar_perception.stamps import SECOND

UNLABELLED = "unlabelled"
# A moving vehicle changes the picture quickly, but the object in the next frame is the same one.
FOLLOWS_ON = 0.3


class Cutter:
    """Adds crops to a data set, and works out which frames show the same scene."""

    def __init__(self, writer: DatasetWriter) -> None:
        self._writer = writer
        self._signatures: list[Floats] = []
        self._links: list[tuple[int, int]] = []
        self._records: list[tuple[CropRecord, int]] = []
        self._prints: dict[str, list[str]] = defaultdict(list)
        self._last: tuple[str, int, list[Box]] = ("", 0, [])

    def add(
        self, source: Path, frame: Frame, boxes: Sequence[LabelledBox], group: str = ""
    ) -> None:
        """Without a `group`, the frame gets its scene's when `finish` is called."""
        if not boxes:
            return
        name = str(source.resolve())
        self._prints[name] = fingerprints.sample(
            [*self._prints[name], fingerprints.fingerprint(frame.image)]
        )
        if not group:
            self._note_frame(name, frame, [box for box, label in boxes if label != BACKGROUND])
        for box, label in boxes:
            record = CropRecord(name, frame.stamp, visible_part(box, frame.image.shape), group)
            self._writer.add(cut(frame.image, box), label or UNLABELLED, record)
            if not group:
                self._records.append((record, len(self._signatures) - 1))

    def _note_frame(self, source: str, frame: Frame, boxes: list[Box]) -> None:
        signature, number = similarity.frame_signature(frame.image), len(self._signatures)
        last_source, last_stamp, last_boxes = self._last
        if (
            last_source == source
            and abs(frame.stamp - last_stamp) <= SECOND
            and (pairwise_iou(boxes, last_boxes) > FOLLOWS_ON).any()
            and signature @ self._signatures[-1] > FOLLOWS_ON
        ):
            self._links.append((number - 1, number))
        self._signatures.append(signature)
        self._last = (source, frame.stamp, boxes)

    def finish(self) -> None:
        signatures = np.array(self._signatures, np.float32)
        scenes = similarity.connected_groups(signatures, similarity.SAME_SCENE, self._links)
        for record, frame_number in self._records:
            record.group = f"scene-{scenes[frame_number]}"
        self._writer.manifest.sources = dict(self._prints)


def cut_spans(cutter: Cutter, spans: Sequence[Span], settings: SensorSettings) -> None:
    """Turntable style: a fixed crop of every frame. Each span is a group."""
    by_source = defaultdict(list)
    for number, span in enumerate(spans, 1):
        by_source[span.source].append((f"span-{number}", span))
    for source, groups in by_source.items():
        empty, first = dict(groups), None
        for frame in open_source(source, settings):
            first = frame.stamp if first is None else first
            height, width = frame.image.shape
            for group, span in groups:
                if span.start <= (frame.stamp - first) / SECOND < span.end:
                    empty.pop(group, None)
                    box = LabelledBox(span.roi or Box(0, 0, width, height), span.label)
                    with blamed_on(str(source)):
                        check_inside(box.box, frame.image.shape)
                    cutter.add(source, frame, [box], group)
        for span in empty.values():
            raise SonarError(f"{source} has no frame from {span.start} s to {span.end} s")


def cut_boxes(
    cutter: Cutter,
    recording: Recording,
    annotations: Annotations,
    *,
    backgrounds: int = 1,
    ignored: Sequence[str] = (),
) -> None:
    """Watertank style: labelled boxes, and patches of their sizes from the empty fan."""
    random = np.random.default_rng(0)
    skipped = {label.casefold() for label in ignored}
    sizes = [Box(0, 0, 64, 64)]
    for number, frame in recording.numbered():
        if (listed := annotations.of(frame, number)) is None:
            continue
        taken, wanted = [], []
        for box, label in listed:
            try:
                taken.append(visible_part(box, frame.image.shape))
            except SonarError as error:
                log.warning(f"left out a box of frame {frame.name or number}: {error}")
                continue
            if label.casefold() not in skipped:
                wanted.append(LabelledBox(taken[-1], label))
        sizes = [*sizes[-100:], *(box for box, _ in wanted)]
        for index in random.integers(len(sizes), size=backgrounds):
            size = (int(sizes[index].width), int(sizes[index].height))
            if patch := background_box(frame.image, taken, size, random):
                taken.append(patch)
                wanted.append(LabelledBox(patch, BACKGROUND))
        cutter.add(recording.source.path, frame, wanted)
    annotations.check_all_matched()
