"""`transfer`: the paper's few-shot protocol."""

from pathlib import Path
from typing import Annotated

from typer import Option

from sonar_perception.cli.options import (
    DatasetPath,
    Jobs,
    Overwrite,
    Scheduler,
    SplitName,
    with_settings,
)
from sonar_perception.settings import SensorSettings


@with_settings
def transfer(
    data: DatasetPath,
    sensor: SensorSettings,
    model: Annotated[
        list[str] | None, Option(help="A name or a path, or MODEL:TAP. Repeatable.")
    ] = None,
    tap: Annotated[list[str] | None, Option(help="A tap's name, or all. Repeatable.")] = None,
    split: SplitName = None,
    draws: Annotated[int, Option(min=1, max=1000)] = 10,
    output: Annotated[Path | None, Option("--output", "-o", help="Also write a CSV file.")] = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    overwrite: Overwrite = False,
) -> None:
    """Compare models' features by how few examples a linear SVM needs, beside raw pixels."""
    from sonar_perception.commands import transfer as command
    from sonar_perception.jobs import Workers

    print(
        command.transfer(
            data,
            model or ["default"],
            output,
            sensor=sensor,
            taps=tap or [],
            split=split,
            draws=draws,
            workers=Workers(jobs, scheduler),
            overwrite=overwrite,
        )
    )
