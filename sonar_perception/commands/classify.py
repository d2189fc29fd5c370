"""One recording to its result files. Several recordings are independent jobs."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from sonar_perception.errors import SonarError
from sonar_perception.io.labels.lookup import check_boxes_suit, find_annotations
from sonar_perception.io.outputs import check_outputs_in
from sonar_perception.io.sources.opening import open_source
from sonar_perception.jobs import Workers
from sonar_perception.log import log
from sonar_perception.models.catalogue import model_file, portable_name
from sonar_perception.pipeline.offline import process_recording
from sonar_perception.pipeline.pipeline import Pipeline
from sonar_perception.reports.results import (
    CODECS,
    check_result_name,
    check_result_output,
    is_own_result,
    open_sink,
)
from sonar_perception.settings import PipelineSettings, SensorSettings


@dataclass(frozen=True)
class Classification:
    source: Path
    outputs: tuple[Path, ...]  # None of them means CSV on stdout.
    settings: PipelineSettings
    sensor: SensorSettings
    boxes: str | None
    processes: int

    @property
    def inputs(self) -> list[Path | str | None]:
        return [self.source, self.boxes, model_file(self.settings.model), self.sensor.sensor]


def classify(
    job: Classification,
    sources: Sequence[Path],
    suffix: str | None,
    workers: Workers,
    *,
    overwrite: bool,
) -> None:
    """`job` is for the first source. `suffix` is that of the results of several."""
    if job.boxes and job.settings.regions not in (None, "topic"):
        raise SonarError(
            f"--boxes gives the regions, so it has no effect with --regions {job.settings.regions}"
        )
    check_boxes_suit(len(sources), job.boxes)
    if len(sources) > 1 or workers.scheduler:
        jobs = jobs_for_many(job, sources, suffix or "csv", overwrite=overwrite)
        for _, summary in workers.run(classify_source, jobs):
            log.info(summary)
        return
    if suffix:
        raise SonarError("--format is for several sources: with one, end -o in that suffix")
    for number, output in enumerate(job.outputs):
        check_result_output(output, job.inputs, overwrite=overwrite)
        for other in (path.resolve() for path in job.outputs[:number]):
            if other.is_relative_to(output.resolve()) or output.resolve().is_relative_to(other):
                raise SonarError(f"the outputs {other} and {output} would replace each other")
    log.info(classify_source(job))


def jobs_for_many(
    template: Classification, sources: Sequence[Path], suffix: str, *, overwrite: bool
) -> list[Classification]:
    """One job for each source, with a result that is named after it, in the output folder."""
    if len(template.outputs) != 1:
        raise SonarError("several sources, or --scheduler, need -o with one folder for the results")
    sources = [source.resolve() for source in sources]
    [folder] = template.outputs
    names = [source.stem if source.is_file() else source.name for source in sources]
    if folder.suffix and not folder.is_dir():
        raise SonarError(
            f"with several sources, -o names a folder and --format the files; not {folder}"
        )
    if twice := {name for name in names if names.count(name) > 1}:
        raise SonarError(f"several sources are named {twice.pop()}, so their results would collide")
    outputs = [folder.resolve() / f"{name}.{suffix.lstrip('.').lower()}" for name in names]
    for output in outputs:
        check_result_name(output)
    check_outputs_in(
        folder,
        (output.name for output in outputs),
        [*sources, *template.inputs],
        is_ours=is_own_result,
        overwrite=overwrite,
    )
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


def classify_source(job: Classification) -> str:
    """Write the results, and return a line about them."""
    regions = job.settings.regions or ("topic" if job.boxes else None)
    pipeline = Pipeline.from_settings(replace(job.settings, regions=regions))
    recording = open_source(job.source, job.sensor, need_fan=pipeline.needs_fan)
    boxes = find_annotations(recording.source, job.boxes) if pipeline.regions == "topic" else None
    rate = recording.rate() if any(path.suffix.lower() in CODECS for path in job.outputs) else 0
    frames = regions_found = 0
    with ExitStack() as stack:
        sinks = [
            stack.enter_context(open_sink(path, pipeline, rate=rate))
            for path in job.outputs or (None,)
        ]
        for result in process_recording(recording, pipeline, boxes, job.processes):
            frames, regions_found = frames + 1, regions_found + len(result.detections)
            for sink in sinks:
                sink(result.frame, result.detections)
    return f"{job.source}: {regions_found} regions in {frames} frames"
