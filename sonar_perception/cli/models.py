"""`models`: list the shipped models, describe one, or import a network."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option, Typer

from sonar_perception.cli.options import Output, Overwrite

app = Typer(rich_markup_mode=None)


@app.callback(invoke_without_command=True)
def models(context: Context) -> None:
    """List the shipped models; or show or import one."""
    if not context.invoked_subcommand:
        from sonar_perception.commands.models import models_table

        print(models_table().text())


@app.command()
def show(model: Annotated[str, Argument(help="A name or a path.")]) -> None:
    """Print a model's taps, labels, training data, recipe and licence."""
    from sonar_perception.commands.models import describe_model

    print(describe_model(model))


@app.command("import")
def import_network(
    network: Annotated[Path, Argument(help="An ONNX file with one image input.")],
    output: Output,
    size: Annotated[
        int | None, Option(min=8, max=1024, help="The input's side, if the file leaves it open.")
    ] = None,
    mean: Annotated[
        str, Option(help="Subtracted from grey levels of 0 to 255: one number, or R,G,B.")
    ] = "0",
    std: Annotated[str, Option(help="Then divides them: one number, or R,G,B.")] = "1",
    tap: Annotated[
        list[str] | None, Option(help="A tensor's name. Repeatable. Default: the outputs.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Wrap an ONNX image network, so that transfer, teach and the node can use it."""
    from sonar_perception.commands.models import import_model

    print(
        import_model(
            network, output, size=size, mean=mean, std=std, taps=tap or (), overwrite=overwrite
        )
    )
