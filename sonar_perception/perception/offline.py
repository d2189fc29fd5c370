"""A recording through a pipeline, on every core, with the results that the node would give."""

import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

import cv2
from threadpoolctl import threadpool_limits

from sonar_perception.errors import SonarError
from sonar_perception.frames.frame import Frame
from sonar_perception.labels.annotations import Annotations
from sonar_perception.perception.detection import Detection
from sonar_perception.perception.pipeline import Observed, Pipeline
from sonar_perception.records import LabelledBox
from sonar_perception.sources.opening import Recording

FRAMES_AHEAD = 3  # For each thread.


class Processed(NamedTuple):
    frame: Frame
    truth: list[LabelledBox] | None  # None where the frame is not labelled.
    detections: list[Detection]
    seconds: float


def process_recording(
    recording: Recording, pipeline: Pipeline, annotations: Annotations | None = None, jobs: int = 1
) -> Iterator[Processed]:
    """Frames are observed side by side, and tracked in order. `regions topic` takes the boxes."""
    given, usable = pipeline.regions == "topic", 0

    def observe(frame: Frame, truth: list[LabelledBox] | None) -> tuple[Observed, float]:
        started = time.perf_counter()
        observed = pipeline.observe(frame, [box for box, _ in truth or []] if given else None)
        return observed, time.perf_counter() - started

    def finished(keep: int) -> Iterator[Processed]:
        nonlocal usable
        while len(waiting) > keep:
            frame, truth, future = waiting.popleft()
            try:
                observed, seconds = future.result()
            except SonarError as error:
                recording.refuse(error)
            else:
                usable += 1
                yield Processed(frame, truth, pipeline.conclude(frame, observed), seconds)

    waiting: deque[tuple[Frame, list[LabelledBox] | None, Future[tuple[Observed, float]]]] = deque()
    pipeline.warm_up()
    cv2.setNumThreads(1)
    with ThreadPoolExecutor(jobs) as pool, threadpool_limits(1):
        for number, frame in recording.decoded():
            truth = annotations.of(frame, number) if annotations else None
            if truth is not None or not given:
                waiting.append((frame, truth, pool.submit(observe, frame, truth)))
            yield from finished(FRAMES_AHEAD * jobs if jobs > 1 else 0)
        yield from finished(0)
    if annotations and not (recording.refused and not usable):
        annotations.check_all_matched()
    recording.report_refused(usable)
