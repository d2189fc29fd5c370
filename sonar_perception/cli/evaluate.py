"""`evaluate`: score a labelled recording."""

from pathlib import Path
from typing import Annotated

from typer import Option

from sonar_perception.cli.options import Boxes, Ignore, Jobs, Overwrite, SourcePath, with_settings
from sonar_perception.settings import PipelineSettings, SensorSettings


@with_settings
def evaluate(
    source: SourcePath,
    settings: PipelineSettings,
    sensor: SensorSettings,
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
    jobs: Jobs = None,
    live: Annotated[
        bool, Option("--live", help="Send the frames through the running node.")
    ] = False,
    overwrite: Overwrite = False,
) -> None:
    """Score a model on a labelled recording, or on a data set, and write a report."""
    from sonar_perception.commands.evaluate import Evaluation, evaluate_offline
    from sonar_perception.jobs import cores

    folder = output or Path(f"{source.resolve().stem}-report")
    evaluation = Evaluation(
        source, folder, settings, sensor, boxes, ignore or (), false_alarms, jobs or cores()
    )
    evaluation.check_output(overwrite=overwrite or not output)
    if live:
        from sonar_perception.commands.evaluate_live import evaluate_live

        print(evaluate_live(evaluation))
    else:
        print(evaluate_offline(evaluation))
