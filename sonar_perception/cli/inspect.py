"""`inspect`: a first look at a recording."""

from pathlib import Path
from typing import Annotated

from typer import Option

from sonar_perception.cli.options import Overwrite, SourcePath, with_settings
from sonar_perception.settings import SensorSettings


@with_settings
def inspect(
    source: SourcePath,
    sensor: SensorSettings,
    output: Annotated[
        Path | None, Option("--output", "-o", help="Default: NAME-sheet.png here.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Show a recording's topics, rate and gaps, and draw its fan on a contact sheet."""
    from sonar_perception.commands import inspect as command

    print(command.inspect(source, sensor, output, overwrite=overwrite))
