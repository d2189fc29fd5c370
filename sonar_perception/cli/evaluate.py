"""`evaluate`: score a labelled recording."""

from pathlib import Path
from typing import Annotated

from typer import Option

from sonar_perception.cli.options import Boxes, Ignore, SourcePath, with_settings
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
        float, Option(min=0, max=1e9, help="Find the threshold that gives this many a minute.")
    ] = 1.0,
    live: Annotated[
        bool, Option("--live", help="Send the frames through the running node.")
    ] = False,
) -> None:
    """Score a model on a labelled recording, or on a data set, and write a report."""
    from sonar_perception.evaluation.dive import Request, evaluate_offline
    from sonar_perception.files import check_apart
    from sonar_perception.reports.page import check_report_folder

    folder = output or Path(f"{source.resolve().stem}-report")
    check_report_folder(folder)
    check_apart(folder, source, boxes)
    request = Request(source, folder, settings, sensor, boxes, ignore or (), false_alarms)
    if live:
        from sonar_perception.ros.evaluating import evaluate_live

        print(evaluate_live(request))
    else:
        print(evaluate_offline(request))
