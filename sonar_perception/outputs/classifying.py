"""One recording to its result files. Several recordings are independent jobs."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from sonar_perception.errors import SonarError
from sonar_perception.files import check_apart
from sonar_perception.labels.lookup import find_annotations
from sonar_perception.outputs.files import CODECS, open_sink
from sonar_perception.perception.catalogue import portable_name
from sonar_perception.perception.offline import process_recording
from sonar_perception.perception.pipeline import Pipeline
from sonar_perception.settings import PipelineSettings, SensorSettings
from sonar_perception.sources.opening import open_source


@dataclass(frozen=True)
class Job:
    source: Path
    outputs: tuple[Path, ...]  # None of them means CSV on stdout.
    settings: PipelineSettings
    sensor: SensorSettings
    boxes: str | None
    overwrite: bool
    processes: int


def jobs_for_many(template: Job, sources: Sequence[Path], suffix: str) -> list[Job]:
    """One job for each source, with a result that is named after it, in the output folder."""
    if len(template.outputs) != 1:
        raise SonarError("several sources, or --scheduler, need -o with one folder for the results")
    sources = [source.resolve() for source in sources]
    [folder], names = (
        template.outputs,
        [source.stem if source.is_file() else source.name for source in sources],
    )
    if folder.suffix and not folder.is_dir():
        raise SonarError(
            f"with several sources, -o names a folder and --format the files; not {folder}"
        )
    if twice := {name for name in names if names.count(name) > 1}:
        raise SonarError(f"several sources are named {twice.pop()}, so their results would collide")
    outputs = [folder.resolve() / f"{name}.{suffix.lstrip('.')}" for name in names]
    for output in outputs:
        check_apart(output, *sources)
    # A cluster's workers have another working folder.
    model, preset, boxes = template.settings.model, template.sensor.with_preset(), template.boxes
    template = replace(
        template,
        settings=replace(template.settings, model=model and portable_name(model)),
        sensor=replace(preset, sensor=None),
        boxes=str(Path(boxes).resolve()) if boxes and Path(boxes).exists() else boxes,
    )
    pairs = zip(sources, outputs, strict=True)
    return [
        replace(template, source=source, outputs=(output,), processes=1) for source, output in pairs
    ]


def classify_source(job: Job) -> str:
    """Write the results, and return a line about them."""
    for output in job.outputs:
        check_apart(output, job.source, job.boxes, job.settings.model)
    regions = job.settings.regions or ("topic" if job.boxes else None)
    pipeline = Pipeline.from_settings(replace(job.settings, regions=regions))
    recording = open_source(job.source, job.sensor, need_fan=pipeline.needs_fan)
    boxes = find_annotations(recording.source, job.boxes) if pipeline.regions == "topic" else None
    rate = recording.rate() if any(path.suffix.lower() in CODECS for path in job.outputs) else 0
    frames = regions_found = 0
    with ExitStack() as stack:
        sinks = [
            stack.enter_context(open_sink(path, pipeline, rate=rate, overwrite=job.overwrite))
            for path in job.outputs or (None,)
        ]
        for result in process_recording(recording, pipeline, boxes, job.processes):
            frames, regions_found = frames + 1, regions_found + len(result.detections)
            for sink in sinks:
                sink(result.frame, result.detections)
    return f"{job.source}: {regions_found} regions in {frames} frames"
