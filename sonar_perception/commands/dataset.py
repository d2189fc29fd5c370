"""What `dataset` was asked for, turned into one of the ways to cut."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from sonar_perception.boxes import parse_box
from sonar_perception.datasets import spans
from sonar_perception.datasets.building import Cutter, cut_lessons, cut_spans
from sonar_perception.datasets.dataset import Dataset
from sonar_perception.datasets.lessons import recording_lessons
from sonar_perception.datasets.public import open_split
from sonar_perception.datasets.writer import check_dataset_output, writing_dataset
from sonar_perception.errors import SonarError, refuse_unused
from sonar_perception.io.labels.lookup import check_boxes_suit, find_annotations, has_boxes
from sonar_perception.io.listing import BAG_METADATA
from sonar_perception.io.sources.bag_files import storage_files
from sonar_perception.io.sources.opening import Recording, open_source
from sonar_perception.records import checked_label
from sonar_perception.settings import PipelineSettings, SensorSettings
from sonar_perception.settings.launching import option_name
from sonar_perception.settings.parsing import changed_values

CLUSTERED_CROPS, UNSURE_CROPS = 2000, 200
PROPOSING_OPTIONS = ("model", "regions", "roi", "threads", "device", "limit")


@dataclass(frozen=True)
class DatasetOptions:
    settings: PipelineSettings
    sensor: SensorSettings
    label: str | None = None
    boxes: str | None = None
    ignore: Sequence[str] | None = None
    backgrounds: int | None = None
    clusters: int | None = None
    limit: int | None = None
    split: str | None = None

    def allow_only(self, used: Collection[str], occasion: str) -> None:
        """Refuse the other options that the user gave. The decoder checks the sensor's."""
        given = [*changed_values(self.settings), *changed_values(self)]
        unused = (name for name in given if name not in (*used, "settings", "sensor"))
        refuse_unused(map(option_name, unused), f" {occasion}")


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
    recordings, advice = [] if listed else _open_all(sources, request.sensor), ""
    with writing_dataset(output, overwrite=overwrite) as writer:
        cutter = Cutter(writer)
        if listed:
            cut_spans(cutter, listed, request.sensor)
        elif _uses_boxes(recordings, request):
            _cut_boxes(cutter, recordings, request)
        else:
            _cut_proposals(cutter, recordings, request)
            advice = (
                "\nThe folders are model-labelled. "
                "Rename, merge or delete them, and then run `teach`."
            )
        cutter.finish()
    counts = writer.counts
    classes = ", ".join(f"{label} {count}" for label, count in sorted(counts.items()))
    return f"wrote {counts.total()} crops to {output}: {classes}{advice}"


def check_dataset(
    folder: Path, output: Path | None, request: DatasetOptions, *, overwrite: bool
) -> str:
    """Save a contact sheet, and return the counts and the leak between the splits."""
    from sonar_perception.datasets.checking import class_sheet, counts_table
    from sonar_perception.reports.pictures import picture_output, save_picture

    request.allow_only(["split"], "with `dataset check`")
    default = Path(f"{folder.resolve().name}-sheet.png")
    sheet = picture_output(output, default, [folder, request.sensor.sensor], overwrite=overwrite)
    parts = open_split(folder, request.split, request.sensor, lazy=True)
    save_picture(sheet, class_sheet(Dataset("", parts.train.examples + parts.test.examples)))
    return f"{counts_table(parts).text()}\nContact sheet: {sheet}"


def _spans(sources: Sequence[Path], request: DatasetOptions) -> list[spans.Span]:
    lists = [s for s in sources if s.suffix.lower() in spans.SUFFIXES and s.name != BAG_METADATA]
    if not lists and request.label is None:
        return []
    if lists and (len(lists) < len(sources) or request.label):
        raise SonarError(f"{lists[0]} lists recordings with their labels: give it alone")
    request.allow_only(["label", "roi"], "with --label or a list, which cut a fixed crop")
    listed = [span for path in lists for span in spans.read_spans(path)]
    if listed and all(span.roi for span in listed):
        request.allow_only([], "where every entry of the list has its own")
    listed = listed or [spans.Span(source, checked_label(request.label)) for source in sources]
    roi = parse_box(request.settings.roi, "roi") if request.settings.roi else None
    return [span._replace(roi=span.roi or roi) for span in listed]


def _open_all(sources: Sequence[Path], sensor: SensorSettings) -> list[Recording]:
    """Among several sources, `image_topic` is meant for the bags."""
    if len({source.resolve() for source in sources}) < len(sources):
        raise SonarError("a source is given twice, so each of its crops would be too")
    bags = [source.exists() and bool(storage_files(source)) for source in sources]
    return [
        open_source(source, sensor, any_topic=any(bags) and not is_bag)
        for source, is_bag in zip(sources, bags, strict=True)
    ]


def _uses_boxes(recordings: Sequence[Recording], request: DatasetOptions) -> bool:
    """A bag's own boxes are cut, unless the user asks for the model."""
    settings = request.settings
    if request.boxes or settings.regions == "topic":
        return True
    asks_for_model = settings.regions or settings.model or request.clusters
    return not asks_for_model and any(has_boxes(each.source, None) for each in recordings)


def _cut_boxes(cutter: Cutter, recordings: Sequence[Recording], request: DatasetOptions) -> None:
    used = ["boxes", "ignore", "backgrounds", *["regions"] * (request.settings.regions == "topic")]
    hint = "" if request.boxes else ": add --regions detect to pass over the bag's boxes"
    request.allow_only(used, f"where labelled boxes are cut{hint}")
    check_boxes_suit(len(recordings), request.boxes)
    for recording in recordings:
        annotations = find_annotations(recording.source, request.boxes)
        lessons = recording_lessons(recording, annotations.ignoring(request.ignore or ()))
        cut_lessons(cutter, lessons, 1 if request.backgrounds is None else request.backgrounds)


def _cut_proposals(
    cutter: Cutter, recordings: Sequence[Recording], request: DatasetOptions
) -> None:
    # Here, so that cutting labelled boxes does not load ONNX Runtime.
    from sonar_perception.datasets import proposing
    from sonar_perception.models.catalogue import TEACHING_BASE
    from sonar_perception.pipeline.pipeline import Pipeline

    settings = request.settings
    unsure = bool(settings.model and not request.clusters)
    used = [*PROPOSING_OPTIONS, "clusters", "threshold", "detail"]
    request.allow_only([*used, "tap"], "without labelled boxes, where objects are detected")
    if unsure:
        request.allow_only(used, "where --model picks its least sure crops")
    pipeline = Pipeline.from_settings(replace(settings, model=settings.model or TEACHING_BASE))
    if pipeline.regions != "detect":
        fixed = [*PROPOSING_OPTIONS, "clusters", "tap"]
        request.allow_only(fixed, f"with regions {pipeline.regions}: add --regions detect")
    if unsure and not pipeline.model.labels:
        raise SonarError(f"{settings.model} has no classes to be unsure of: add --clusters")
    for recording in recordings:
        recording.decoder.need_fan = pipeline.needs_fan
    limit = request.limit or (UNSURE_CROPS if unsure else CLUSTERED_CROPS)
    candidates = proposing.find_candidates(recordings, pipeline, unsure=unsure, limit=limit)
    del pipeline  # Clustering needs the networks' memory.
    if unsure:
        names = proposing.guess_names(candidates)
    else:
        names = proposing.cluster_names(candidates, request.clusters)
    proposing.cut_candidates(cutter, recordings, candidates, names)
