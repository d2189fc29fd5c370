"""`demo`: the real node on a simulated survey, or on your own recording."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sonar_perception.cli.options import Overwrite, with_settings
from sonar_perception.settings import PipelineSettings, SensorSettings


@with_settings
def demo(
    settings: PipelineSettings,
    sensor: SensorSettings,
    source: Annotated[
        Path | None, Argument(help="Your own recording. Default: a simulated survey.")
    ] = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", help="The folder for the results. Default: demo-output."),
    ] = None,
    overwrite: Overwrite = False,
    browser: Annotated[bool, Option(help="Open the report in a browser.")] = True,
) -> None:
    """Teach three classes, fly a survey through the real node, and open its report."""
    from sonar_perception.commands.demo.running import run_demo

    run_demo(source, output, settings, sensor, overwrite=overwrite, browser=browser)
