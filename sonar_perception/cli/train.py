"""`train`: a network from scratch, or fine-tuned. The only command that needs torch."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sonar_perception.cli.options import Boxes, Ignore, Output, Overwrite, SplitName, with_settings
from sonar_perception.settings import SensorSettings


@with_settings
def train(
    output: Output,
    sensor: SensorSettings,
    data: Annotated[
        list[Path] | None,
        Argument(help="A data set; for the detector, labelled sources. None: simulation alone."),
    ] = None,
    network: Annotated[
        str | None, Option(help="Such as resnet20-96 or autoencoder-32; or compact, or detector.")
    ] = None,
    start: Annotated[
        str | None, Option(help="The model to fine-tune. For the detector, the default is general.")
    ] = None,
    width: Annotated[int | None, Option(help="Default: the paper's.")] = None,
    recipe: Annotated[
        str | None,
        Option(
            help="short, paper or transferable. The detector: detector-tuning, or detector (anew)."
        ),
    ] = None,
    epochs: int | None = None,
    learning_rate: float | None = None,
    split: SplitName = None,
    boxes: Boxes = None,
    ignore: Ignore = None,
    seed: int = 0,
    device: Annotated[str, Option(help="auto, cpu or cuda.")] = "auto",
    threads: Annotated[int | None, Option(min=1, help="Default: every core.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Train a network. Run the same command again to resume after a kill."""
    from sonar_perception.commands.train import TrainOptions, run_training

    request = TrainOptions(
        network, start, width, recipe, epochs, learning_rate, split, seed, device, ignore or ()
    )
    print(
        run_training(
            request,
            data or [],
            output,
            sensor=sensor,
            boxes=boxes,
            threads=threads,
            overwrite=overwrite,
        )
    )
