"""A recording through a pipeline, on every core, with the results that the node would give."""

import time
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import cv2
from threadpoolctl import threadpool_limits

from sonar_perception.errors import SonarError
from sonar_perception.io.labels.annotations import Annotations
from sonar_perception.io.sources.opening import Recording
from sonar_perception.jobs import in_order
from sonar_perception.models.onnx.runtime import Runtime
from sonar_perception.pipeline.detection import Detection
from sonar_perception.pipeline.pipeline import Observed, Pipeline
from sonar_perception.records import LabelledBox
from sonar_perception.sonar.frame import Frame

# Workers that are handed one frame at a time spend a quarter of it waiting.
BATCH_FRAMES, BATCH_PIXELS = 16, 4 << 20

Labelled = tuple[Frame, list[LabelledBox] | None]
Batch = list[Labelled]
Outcome = tuple[Observed, float] | SonarError


class Processed(NamedTuple):
    frame: Frame
    truth: list[LabelledBox] | None  # None where the frame is not labelled.
    detections: list[Detection]
    seconds: float


def _batches(frames: Iterable[Labelled]) -> Iterator[Batch]:
    batch: Batch = []
    for labelled in frames:
        batch.append(labelled)
        pixels = sum(frame.image.size for frame, _ in batch)
        if len(batch) == BATCH_FRAMES or pixels >= BATCH_PIXELS:
            yield batch
            batch = []
    yield batch


def process_recording(
    recording: Recording, pipeline: Pipeline, annotations: Annotations | None = None, jobs: int = 1
) -> Iterator[Processed]:
    """Frames are observed side by side, and tracked in order. `regions topic` takes the boxes."""
    given, usable = pipeline.regions == "topic", 0

    def wanted() -> Iterator[Labelled]:
        for number, frame in recording.decoded():
            truth = annotations.of(frame, number) if annotations else None
            if truth is not None or not given:
                yield frame, truth

    def observe(frame: Frame, truth: list[LabelledBox] | None) -> Outcome:
        started = time.perf_counter()
        try:
            observed = pipeline.observe(frame, [box for box, _ in truth or []] if given else None)
        except SonarError as error:
            return error
        return observed, time.perf_counter() - started

    def observe_all(batch: Batch) -> list[Outcome]:
        return [observe(frame, truth) for frame, truth in batch]

    if pipeline.model.encoder.runtime != Runtime():
        jobs = 1  # Neither a session's own threads nor CUDA survive a fork.
    pipeline.warm_up()
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        for batch, outcomes in in_order(observe_all, _batches(wanted()), jobs):
            for (frame, truth), outcome in zip(batch, outcomes, strict=True):
                if isinstance(outcome, SonarError):
                    recording.refuse(outcome)
                else:
                    usable, (observed, seconds) = usable + 1, outcome
                    yield Processed(frame, truth, pipeline.conclude(frame, observed), seconds)
    if annotations and not (recording.refused and not usable):
        annotations.check_all_matched()
    recording.report_refused(usable)
