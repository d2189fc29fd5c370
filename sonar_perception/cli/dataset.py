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
        int, Option(min=0, max=100, help="Empty patches from each labelled frame.")
    ] = 1,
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
    if sources[0] == Path("check") and len(sources) == 2:
        _check(sources[1], output, split)
        return
    if output is None:
        raise SonarError("name the new data set with -o FOLDER")
    from sonar_perception.datasets.requests import Request, build_dataset

    request = Request(settings, sensor, label, boxes, ignore or (), backgrounds, clusters, limit)
    print(build_dataset(sources, output, request, overwrite=overwrite))


def _check(folder: Path, sheet: Path | None, split: str | None) -> None:
    from sonar_perception.datasets.checking import class_sheet, counts_table
    from sonar_perception.datasets.dataset import Dataset
    from sonar_perception.datasets.public import open_split
    from sonar_perception.files import check_apart
    from sonar_perception.outputs.overlay import save_picture

    sheet = sheet or Path(f"{folder.resolve().name}-sheet.png")
    check_apart(sheet, folder)
    parts = open_split(folder, split)
    save_picture(sheet, class_sheet(Dataset("", parts.train.examples + parts.test.examples)))
    print(f"{counts_table(parts).text()}\nContact sheet: {sheet}")
