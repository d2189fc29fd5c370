"""`teach`: a new model from a few boxes."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sonar_perception.cli.options import Boxes, Ignore, Output, Overwrite, with_settings
from sonar_perception.settings import SensorSettings


@with_settings
def teach(
    source: Annotated[
        Path, Argument(help="A recording with boxes, or a data set with a folder per class.")
    ],
    output: Output,
    sensor: SensorSettings,
    boxes: Boxes = None,
    ignore: Ignore = None,
    model: Annotated[
        str | None, Option(help="The model whose encoder and detector to use. Default: general.")
    ] = None,
    tap: Annotated[str | None, Option(help="The layer that gives the features.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Make a model that finds and names what you boxed, in seconds. Needs no torch."""
    from sonar_perception.commands import teach as command

    job = command.Teaching(source, sensor, boxes, ignore or (), model, tap)
    print(command.teach(job, output, overwrite=overwrite))
