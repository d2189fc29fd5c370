"""`inspect`: a first look at a recording."""

from pathlib import Path
from typing import Annotated

from typer import Option

from sonar_perception.cli.options import SourcePath, with_settings
from sonar_perception.settings import SensorSettings


@with_settings
def inspect(
    source: SourcePath,
    sensor: SensorSettings,
    output: Annotated[
        Path | None, Option("--output", "-o", help="Default: NAME-sheet.png here.")
    ] = None,
) -> None:
    """Show a recording's topics, rate, gaps and layout, and save a contact sheet."""
    from sonar_perception.errors import SonarError
    from sonar_perception.files import check_apart
    from sonar_perception.outputs.inspection import inspect_source
    from sonar_perception.outputs.overlay import save_picture

    sheet = output or Path(f"{source.resolve().stem}-sheet.png")
    check_apart(sheet, source)
    if sheet.resolve().is_relative_to(source.resolve()):
        raise SonarError(f"the contact sheet would become part of {source}: place it with -o")
    description, picture = inspect_source(source, sensor)
    save_picture(sheet, picture)
    print(f"Contact sheet: {sheet}\n{description}")
