"""A recording through a pipeline, on every core, with the results that the node would give."""

import time
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import cv2
from threadpoolctl import threadpool_limits

from sonar_perception.errors import SonarError
from sonar_perception.io.labels.annotations import Annotations
from sonar_perception.io.sources.opening import Recording
from sonar_perception.jobs import in_order
from sonar_perception.log import log
from sonar_perception.models.onnx.runtime import Runtime
from sonar_perception.pipeline.detection import Detection
from sonar_perception.pipeline.pipeline import Pipeline, Regions
from sonar_perception.records import LabelledBox
from sonar_perception.sonar.frame import Frame

# Workers that are handed one frame at a time spend a quarter of it waiting.
BATCH_FRAMES, BATCH_PIXELS = 16, 4 << 20


class Labelled(NamedTuple):
    number: int
    frame: Frame
    truth: list[LabelledBox] | None


Batch = list[Labelled]
Extracted = tuple[Regions, float | None] | SonarError


class Processed(NamedTuple):
    frame: Frame
    truth: list[LabelledBox] | None  # None where the frame is not labelled.
    detections: list[Detection]
    seconds: float | None  # What the networks took; None where only the sweep's ran.
    candidates: list[Detection]  # The detections at the sweep's threshold.
    number: int  # The frame's place in the source.


def _batches(frames: Iterable[Labelled]) -> Iterator[Batch]:
    batch: Batch = []
    for labelled in frames:
        batch.append(labelled)
        pixels = sum(entry.frame.image.size for entry in batch)
        if len(batch) == BATCH_FRAMES or pixels >= BATCH_PIXELS:
            yield batch
            batch = []
    yield batch


def _extract(
    pipeline: Pipeline, sweep: Pipeline | None, labelled: Labelled, *, timed: bool
) -> Extracted:
    _, frame, truth = labelled
    boxes = [box for box, _ in truth or []] if pipeline.regions == "topic" else None
    try:
        if sweep and truth is not None and not timed:
            return sweep.extract_regions(frame), None
        started = time.perf_counter()
        regions = pipeline.extract_regions(frame, boxes)
        seconds = time.perf_counter() - started
        return sweep.extract_regions(frame) if sweep and truth is not None else regions, seconds
    except SonarError as error:
        return error


def process_recording(
    recording: Recording,
    pipeline: Pipeline,
    annotations: Annotations | None = None,
    jobs: int = 1,
    sweep: Pipeline | None = None,
    prepare: Callable[[Frame], Frame] = lambda frame: frame,
) -> Iterator[Processed]:
    """The networks run on frames side by side, and tracking in order.

    With `regions topic`, the annotations give the regions. `sweep` is the same pipeline at a lower
    threshold. Its regions serve both on labelled frames, so one pass scores every threshold.
    `prepare` gets each frame in order, just before tracking.
    """
    usable, warned = 0, False

    def wanted() -> Iterator[Labelled]:
        for number, frame in recording.decoded():
            truth = annotations.of(frame, number) if annotations else None
            if truth is not None or pipeline.regions != "topic":
                yield Labelled(number, frame, truth)

    def extract_all(batch: Batch) -> list[Extracted]:
        return [_extract(pipeline, sweep, entry, timed=not n) for n, entry in enumerate(batch)]

    if pipeline.model.encoder.runtime != Runtime():
        jobs = 1  # Neither a session's own threads nor CUDA survive a fork.
    pipeline.warm_up()
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        for batch, outcomes in in_order(extract_all, _batches(wanted()), jobs):
            for (number, decoded, truth), outcome in zip(batch, outcomes, strict=True):
                if isinstance(outcome, SonarError):
                    recording.refuse(outcome)
                    continue
                usable, (regions, seconds) = usable + 1, outcome
                frame = prepare(decoded)
                detections = pipeline.track_and_classify(frame, regions)
                candidates = sweep.track_and_classify(frame, regions) if sweep else detections
                if pipeline.foreign_warning and not warned:
                    warned = True
                    log.warning(f"{recording.source.path}: {pipeline.foreign_warning}")
                yield Processed(frame, truth, detections, seconds, candidates, number)
    if annotations and not (recording.refused and not usable):
        annotations.check_all_matched()
    recording.report_refused(usable)
