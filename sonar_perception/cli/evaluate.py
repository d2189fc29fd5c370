"""`evaluate`: score a labelled recording."""

from pathlib import Path
from typing import Annotated

from typer import Option

from sonar_perception.cli.options import (
    Boxes,
    Ignore,
    Jobs,
    Overwrite,
    Poses,
    SourcePath,
    with_settings,
)
from sonar_perception.errors import SonarError
from sonar_perception.settings import PipelineSettings, SensorSettings, SurveySettings


@with_settings
def evaluate(
    source: SourcePath,
    settings: PipelineSettings,
    sensor: SensorSettings,
    navigation: SurveySettings,
    output: Annotated[
        Path | None,
        Option("--output", "-o", help="The report's folder. Default: NAME-report here."),
    ] = None,
    boxes: Boxes = None,
    ignore: Ignore = None,
    false_alarms: Annotated[
        float | None,
        Option(min=0, max=1e9, help="Find the threshold for this many a minute. Default: 1."),
    ] = None,
    positions: Annotated[
        Path | None, Option(help="Score a survey's contacts against this CSV of known positions.")
    ] = None,
    radius: Annotated[
        float | None, Option(help="With --positions: how far off a contact may be, in metres.")
    ] = None,
    poses: Poses = None,
    jobs: Jobs = None,
    live: Annotated[
        bool, Option("--live", help="Send the frames through the running node.")
    ] = False,
    overwrite: Overwrite = False,
) -> None:
    """Score a model on a labelled recording, a data set or a survey, and write a report."""
    from sonar_perception.commands import evaluate as command
    from sonar_perception.jobs import cores

    evaluation = command.Evaluation(
        source=source,
        output=output or Path(f"{source.resolve().stem}-report"),
        settings=settings,
        sensor=sensor,
        boxes=boxes,
        ignored=ignore or (),
        alarms_per_minute=false_alarms,
        jobs=jobs or cores(),
        overwrite=overwrite or not output,
    )
    if positions:
        if boxes or ignore or false_alarms is not None or live:
            raise SonarError(
                "--boxes, --ignore, --false-alarms and --live have no effect with --positions"
            )
        print(command.evaluate_survey(evaluation, positions, radius, navigation, poses))
    elif radius is not None or poses or navigation != SurveySettings():
        raise SonarError("the options of a survey have no effect without --positions")
    elif live:
        from sonar_perception.commands.evaluate_live import evaluate_live

        print(evaluate_live(evaluation))
    else:
        print(command.evaluate_offline(evaluation))
