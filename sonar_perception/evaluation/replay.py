"""A labelled recording or a data set through a model, as outcomes to score."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from sonar_perception.datasets.public import open_dataset
from sonar_perception.evaluation.detection import Found
from sonar_perception.evaluation.scorecard import Outcome
from sonar_perception.io.labels.annotations import Annotations
from sonar_perception.io.labels.lookup import find_annotations
from sonar_perception.io.sources.opening import Recording
from sonar_perception.models.model import Model
from sonar_perception.pipeline.offline import process_recording
from sonar_perception.pipeline.pipeline import Pipeline
from sonar_perception.records import BACKGROUND, Box, LabelledBox
from sonar_perception.sonar.frame import Frame


def _spelt_as(labels: Sequence[str], label: str) -> str:
    """`Bottle` in a label file is the model's `bottle`."""
    return (
        label
        if label in labels
        else next((x for x in labels if x.casefold() == label.casefold()), label)
    )


def true_boxes(
    recording: Recording,
    boxes: str | None,
    labels: Sequence[str],
    regions: str,
    ignored: Sequence[str],
) -> Annotations:
    """The boxes to score against. `detect` never reports background, so those boxes go too."""
    annotations = find_annotations(recording.source, boxes)
    dropped = {label.casefold() for label in ignored} | (
        {BACKGROUND} if regions == "detect" else set()
    )
    kept = {
        key: [
            LabelledBox(box, _spelt_as(labels, name))
            for box, name in listed
            if name.casefold() not in dropped
        ]
        for key, listed in annotations.boxes.items()
    }
    return replace(annotations, boxes=kept)


def recording_outcomes(
    recording: Recording, pipeline: Pipeline, truth: Annotations
) -> Iterator[Outcome]:
    for frame, listed, detections, seconds in process_recording(recording, pipeline, truth):
        yield Outcome(
            frame,
            listed,
            [Found(d.box, d.label, d.score, d.objectness) for d in detections],
            seconds,
        )


def dataset_outcomes(
    folder: Path, model: Model, ignored: Sequence[str]
) -> tuple[Iterator[Outcome], bool]:
    """Each crop as a frame of its own; and whether it was cut from the model's training sources."""
    data, dropped = open_dataset(folder), {label.casefold() for label in ignored}

    def outcomes() -> Iterator[Outcome]:
        for number, (crop, label, *_) in enumerate(data.examples):
            if label.casefold() not in dropped:
                box, started = Box(0, 0, *crop.shape[::-1]), time.perf_counter()
                found = [Found(box, *prediction) for prediction in model.classify([crop])]
                truth = [LabelledBox(box, _spelt_as(model.labels, label))]
                yield Outcome(
                    Frame(crop, name=f"crop {number}"), truth, found, time.perf_counter() - started
                )

    return outcomes(), bool(training_prints(model) & set(data.sources))


def training_prints(model: Model) -> set[str]:
    """Fingerprints of the recordings that any part of the model learned from."""
    prints: set[str] = set()
    for part in filter(None, (model.encoder, model.head, model.detector)):
        origin = part.card.provenance  # type: ignore[attr-defined]
        while origin:
            prints.update(origin.sources)
            origin = origin.started_from
    return prints
