"""`survey`: one contact for each object, on a map."""

from pathlib import Path
from typing import Annotated

from typer import Option

from sonar_perception.cli.options import Jobs, Overwrite, Poses, SourcePaths, with_settings
from sonar_perception.settings import PipelineSettings, SensorSettings, SurveySettings


@with_settings
def survey(
    sources: SourcePaths,
    settings: PipelineSettings,
    sensor: SensorSettings,
    navigation: SurveySettings,
    output: Annotated[
        list[Path] | None,
        Option(
            "--output",
            "-o",
            help="A .csv, .geojson, .kml or .html file. Repeatable. Default: CSV on stdout.",
        ),
    ] = None,
    poses: Poses = None,
    jobs: Jobs = None,
    overwrite: Overwrite = False,
) -> None:
    """Merge what recordings show into one contact for each object, on a map."""
    from sonar_perception.commands import survey as command
    from sonar_perception.jobs import cores

    job = command.SurveyJob(sources, settings, sensor, navigation, poses, jobs or cores())
    command.survey(job, output or (), overwrite=overwrite)
