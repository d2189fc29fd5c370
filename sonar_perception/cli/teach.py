"""`teach`: a new head from a few examples."""

from typing import Annotated

from typer import Option

from sonar_perception.cli.options import DatasetPath, Output, Overwrite


def teach(
    data: DatasetPath,
    output: Output,
    model: Annotated[
        str | None, Option(help="The model whose encoder and detector to keep.")
    ] = None,
    tap: Annotated[str | None, Option(help="The layer that gives the features.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Make a model that knows exactly this data set's classes. Needs no torch."""
    from sonar_perception.commands import teach as command

    print(command.teach(data, output, model, tap, overwrite=overwrite))
