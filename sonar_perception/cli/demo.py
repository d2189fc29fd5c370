"""`demo`: the real node on a simulated dive, or on your own recording."""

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
        Path | None, Argument(help="Your own recording. Default: a simulated dive.")
    ] = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", help="The folder for the results. Default: demo-output."),
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Teach three classes, then detect and track them, through the real node."""
    from sonar_perception.commands.demo.running import run_demo

    run_demo(source, output, settings, sensor, overwrite=overwrite)
