"""`dataset`: build a data set from recordings, or check one."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sonar_perception.cli.options import Boxes, Ignore, Overwrite, SplitName, with_settings
from sonar_perception.errors import SonarError
from sonar_perception.settings import PipelineSettings, SensorSettings


@with_settings
def dataset(
    sources: Annotated[
        list[Path],
        Argument(
            metavar="SOURCE...", help="Recordings; a YAML or CSV list of them; or: check DATASET."
        ),
    ],
    settings: PipelineSettings,
    sensor: SensorSettings,
    output: Annotated[
        Path | None, Option("--output", "-o", help="The new folder; for check, the contact sheet.")
    ] = None,
    label: Annotated[
        str | None, Option(help="The one class that every frame, or --roi, shows.")
    ] = None,
    boxes: Boxes = None,
    ignore: Ignore = None,
    backgrounds: Annotated[
        int | None,
        Option(min=0, max=100, help="Empty patches from each labelled frame. Default: 1."),
    ] = None,
    clusters: Annotated[int | None, Option(min=1, help="Without labels: how many folders.")] = None,
    limit: Annotated[
        int | None,
        Option(
            min=1,
            max=5000,
            help="Without labels: the most crops. Default: 2000, or 200 with --model.",
        ),
    ] = None,
    split: SplitName = None,
    overwrite: Overwrite = False,
) -> None:
    """Cut recordings into a folder of crops for each class.

    With boxes, it cuts those. With --label or a list, it cuts a fixed crop. Otherwise it detects
    objects and clusters them, or with --model picks the ones that the model is least sure of.

    `dataset check DATASET` shows counts, a contact sheet and the leak between the splits.
    """
    from sonar_perception.commands import dataset as command

    options = command.DatasetOptions(
        settings,
        sensor,
        label=label,
        boxes=boxes,
        ignore=ignore or None,
        backgrounds=backgrounds,
        clusters=clusters,
        limit=limit,
        split=split,
    )
    if sources[0] == Path("check") and len(sources) == 2:
        print(command.check_dataset(sources[1], output, options, overwrite=overwrite))
        return
    if output is None:
        raise SonarError("name the new data set with -o FOLDER")
    print(command.build_dataset(sources, output, options, overwrite=overwrite))
