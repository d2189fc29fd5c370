"""`transfer`: the paper's few-shot protocol."""

from pathlib import Path
from typing import Annotated

from typer import Option

from sonar_perception.cli.options import DatasetPath, Jobs, Scheduler, SplitName


def transfer(
    data: DatasetPath,
    model: Annotated[
        list[str] | None, Option(help="A name or a path, or MODEL:TAP. Repeatable.")
    ] = None,
    tap: Annotated[list[str] | None, Option(help="A tap's name, or all. Repeatable.")] = None,
    split: SplitName = None,
    draws: Annotated[int, Option(min=1, max=1000)] = 10,
    output: Annotated[Path | None, Option("--output", "-o", help="Also write a CSV file.")] = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Compare models' features by how few examples a linear SVM needs, beside raw pixels."""
    from sonar_perception.evaluation.transfer import transfer_table
    from sonar_perception.files import check_apart, write_whole
    from sonar_perception.jobs import Workers

    if output:
        check_apart(output, data, *(model or ()))
    table = transfer_table(
        data, model or ["default"], tap or [], split, draws, Workers(jobs, scheduler)
    )
    print(table._replace(columns=["sd" if c.endswith(" sd") else c for c in table.columns]).text())
    if output:
        write_whole(output, table.csv())
