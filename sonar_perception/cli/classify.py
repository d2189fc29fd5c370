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
        str | None,
        Option("--format", help="With several sources: csv (the default), npz, mp4 or mcap."),
    ] = None,
    boxes: Boxes = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    overwrite: Overwrite = False,
) -> None:
    """Find and name what is in recordings, as the node would."""
    from sonar_perception.commands import classify as command
    from sonar_perception.jobs import Workers, cores

    job = command.Classification(
        sources[0], tuple(output or ()), settings, sensor, boxes, jobs or cores()
    )
    command.classify(job, sources, suffix, Workers(jobs, scheduler), overwrite=overwrite)
