"""A labelled recording or a data set through a model, as outcomes to score."""

import time
from collections.abc import Iterator, Sequence

from sonar_perception.datasets.dataset import Dataset
from sonar_perception.evaluation.detection import Found
from sonar_perception.evaluation.scorecard import Outcome
from sonar_perception.io.labels.annotations import Annotations
from sonar_perception.io.labels.lookup import find_annotations
from sonar_perception.io.sources.opening import Recording
from sonar_perception.models.model import Model
from sonar_perception.pipeline.detection import Detection
from sonar_perception.pipeline.offline import process_recording
from sonar_perception.pipeline.pipeline import Pipeline
from sonar_perception.records import BACKGROUND, Box, LabelledBox, Spellings
from sonar_perception.sonar.frame import Frame


def true_boxes(
    recording: Recording, boxes: str | None, labels: Sequence[str], ignored: Sequence[str]
) -> Annotations:
    annotations = find_annotations(recording.source, boxes).ignoring(ignored)
    return annotations.relabelled(Spellings(labels))


def objects_among(truth: list[LabelledBox] | None, regions: str) -> list[LabelledBox] | None:
    """`detect` never reports background, so a box on it is no object to find."""
    if truth is None or regions != "detect":
        return truth
    return [entry for entry in truth if entry.label.casefold() != BACKGROUND]


def _as_found(detections: Sequence[Detection]) -> list[Found]:
    return [Found(d.box, d.label, d.score, d.objectness) for d in detections]


def recording_outcomes(
    recording: Recording, pipeline: Pipeline, truth: Annotations, jobs: int, lowest_threshold: float
) -> Iterator[Outcome]:
    sweep = None
    if pipeline.regions == "detect":
        sweep = pipeline.with_threshold(min(lowest_threshold, pipeline.threshold))
    for result in process_recording(recording, pipeline, truth, jobs, sweep):
        yield Outcome(
            frame=result.frame,
            truth=objects_among(result.truth, pipeline.regions),
            found=_as_found(result.detections),
            seconds=result.seconds,
            candidates=_as_found(result.candidates) if sweep else None,
        )


def dataset_outcomes(data: Dataset, model: Model, ignored: Sequence[str]) -> Iterator[Outcome]:
    """Each crop as a frame of its own."""
    dropped, spelt = {label.casefold() for label in ignored}, Spellings(model.labels)
    if spelt(BACKGROUND) not in model.labels:  # No name is the right answer, so none is scored.
        dropped.add(BACKGROUND)
    for number, example in enumerate(data.examples):
        if example.label.casefold() not in dropped:
            crop = example.crop
            box, started = Box(0, 0, *crop.shape[::-1]), time.perf_counter()
            found = [Found(box, *prediction) for prediction in model.classify([crop])]
            seconds = time.perf_counter() - started
            truth = [LabelledBox(box, spelt(example.label))]
            yield Outcome(Frame(crop, name=f"crop {number}", timed=False), truth, found, seconds)


def training_prints(model: Model) -> set[str]:
    """Fingerprints of the recordings that any part of the model learned from."""
    return {fingerprint for origin in model.origins() for fingerprint in origin.sources}
