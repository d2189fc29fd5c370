"""`classify`: the node's work on recordings, without ROS."""

from pathlib import Path
from typing import Annotated

from typer import Option

from sonar_perception.cli.options import (
    Boxes,
    Jobs,
    Overwrite,
    Scheduler,
    SourcePaths,
    with_settings,
)
from sonar_perception.settings import PipelineSettings, SensorSettings


@with_settings
def classify(
    sources: SourcePaths,
    settings: PipelineSettings,
    sensor: SensorSettings,
    output: Annotated[
        list[Path] | None,
        Option(
            "--output",
            "-o",
            help="A .csv, .npz, .mp4, .avi or .mcap file, or a bag folder. Repeatable. "
            "Default: CSV on stdout. With several sources, a folder.",
        ),
    ] = None,
    suffix: Annotated[
        str, Option("--format", help="With several sources: csv, npz, mp4 or mcap.")
    ] = "csv",
    boxes: Boxes = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    overwrite: Overwrite = False,
) -> None:
    """Find and name what is in recordings, as the node would."""
    from sonar_perception.jobs import Workers, cores
    from sonar_perception.outputs.classifying import Job, classify_source, jobs_for_many
    from sonar_perception.progress import report

    job = Job(sources[0], tuple(output or ()), settings, sensor, boxes, overwrite, jobs or cores())
    if len(sources) == 1 and not scheduler:
        report(classify_source(job))
        return
    for _, summary in Workers(jobs, scheduler).run(
        classify_source, jobs_for_many(job, sources, suffix)
    ):
        report(summary)
