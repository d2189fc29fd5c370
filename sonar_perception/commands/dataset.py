"""What `dataset` was asked for, turned into one of the ways to cut."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sonar_perception.boxes import parse_box
from sonar_perception.datasets import spans
from sonar_perception.datasets.building import Cutter, cut_boxes, cut_spans
from sonar_perception.datasets.checking import class_sheet, counts_table
from sonar_perception.datasets.dataset import Dataset
from sonar_perception.datasets.proposing import cut_proposals
from sonar_perception.datasets.public import open_split
from sonar_perception.datasets.store import check_dataset_output, writing_dataset
from sonar_perception.errors import SonarError
from sonar_perception.io.labels.lookup import find_annotations, has_boxes
from sonar_perception.io.sources.opening import open_source
from sonar_perception.pipeline.pipeline import Pipeline
from sonar_perception.reports.pictures import picture_output, save_picture
from sonar_perception.settings import PipelineSettings, SensorSettings

CLUSTERED_CROPS, UNSURE_CROPS = 2000, 200


@dataclass(frozen=True)
class DatasetOptions:
    settings: PipelineSettings
    sensor: SensorSettings
    label: str | None = None
    boxes: str | None = None
    ignored: Sequence[str] = ()
    backgrounds: int = 1
    clusters: int | None = None
    limit: int | None = None


def build_dataset(
    sources: Sequence[Path], output: Path, request: DatasetOptions, *, overwrite: bool
) -> str:
    """Write the data set, and return some lines about it."""
    listed = _spans(sources, request)
    inputs = [
        *sources,
        *(span.source for span in listed),
        request.boxes,
        request.sensor.sensor,
        request.settings.model,
    ]
    check_dataset_output(output, inputs, overwrite=overwrite)
    advice = ""
    with writing_dataset(output, overwrite=overwrite) as writer:
        cutter = Cutter(writer)
        if listed:
            cut_spans(cutter, listed, request.sensor)
        else:
            advice = _cut_recordings(cutter, sources, request)
        cutter.finish()
    counts = writer.counts
    classes = ", ".join(f"{label} {count}" for label, count in sorted(counts.items()))
    return f"wrote {counts.total()} crops to {output}: {classes}{advice}"


def check_dataset(folder: Path, output: Path | None, split: str | None, *, overwrite: bool) -> str:
    """Save a contact sheet, and return the counts and the leak between the splits."""
    default = Path(f"{folder.resolve().name}-sheet.png")
    sheet = picture_output(output, default, [folder], overwrite=overwrite)
    parts = open_split(folder, split)
    save_picture(sheet, class_sheet(Dataset("", parts.train.examples + parts.test.examples)))
    return f"{counts_table(parts).text()}\nContact sheet: {sheet}"


def _spans(sources: Sequence[Path], request: DatasetOptions) -> list[spans.Span]:
    lists = [s for s in sources if s.suffix.lower() in spans.SUFFIXES and s.name != "metadata.yaml"]
    if lists and (len(lists) < len(sources) or request.label):
        raise SonarError(f"{lists[0]} lists recordings with their labels: give it alone")
    if (lists or request.label) and request.boxes:
        raise SonarError("--boxes brings its own labels: leave out the list or --label")
    roi = parse_box(request.settings.roi, "roi") if request.settings.roi else None
    if request.label:
        return [spans.Span(source, request.label, roi=roi) for source in sources]
    return [span._replace(roi=span.roi or roi) for path in lists for span in spans.read_spans(path)]


def _cut_recordings(cutter: Cutter, sources: Sequence[Path], request: DatasetOptions) -> str:
    settings = request.settings
    recordings = [open_source(source, request.sensor) for source in sources]
    labelled = [has_boxes(recording.source, request.boxes) for recording in recordings]
    if request.boxes or (
        any(labelled) and not (settings.regions or settings.model or request.clusters)
    ):
        if len(sources) > 1 and request.boxes and Path(request.boxes).exists():
            raise SonarError("a label file belongs to one source: `pack` each with its own first")
        for recording in recordings:
            annotations = find_annotations(recording.source, request.boxes)
            cut_boxes(
                cutter,
                recording,
                annotations,
                backgrounds=request.backgrounds,
                ignored=request.ignored,
            )
        return ""
    pipeline, unsure = (
        Pipeline.from_settings(settings),
        bool(settings.model and not request.clusters),
    )
    if unsure and not pipeline.model.labels:
        raise SonarError(f"{settings.model} has no classes to be unsure of: add --clusters")
    for recording in recordings:
        recording.decoder.need_fan = pipeline.needs_fan
    limit = request.limit or (UNSURE_CROPS if unsure else CLUSTERED_CROPS)
    cut_proposals(
        cutter, recordings, pipeline, unsure=unsure, limit=limit, clusters=request.clusters
    )
    return "\nThe folders are model-labelled. Rename, merge or delete them, and then run `teach`."
