"""`reproduce`: the paper's tables and figures."""

from pathlib import Path
from typing import Annotated

from typer import Option

from sonar_perception.cli.options import Jobs, Overwrite, PublicData, Scheduler


def reproduce(
    output: Annotated[
        Path | None, Option("--output", "-o", help="The report's folder. Default: paper-report.")
    ] = None,
    data: PublicData = None,
    gemini: Annotated[
        Path | None, Option(help="Your own data set for Table IV, in place of NKSID.")
    ] = None,
    retrain: Annotated[
        list[str] | None, Option(help="all; or models, ordered or widths. Repeatable. Needs torch.")
    ] = None,
    recipe: Annotated[str | None, Option(help="For --retrain: paper (default) or short.")] = None,
    epochs: Annotated[
        int | None, Option(min=1, help="For --retrain. Default: the recipe's.")
    ] = None,
    search_size: Annotated[
        int | None, Option(help="The input size of the width search. Default: 96.")
    ] = None,
    search_width: Annotated[list[int] | None, Option(help="A width to try. Repeatable.")] = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    overwrite: Overwrite = False,
) -> None:
    """Write a report with the paper's values beside ours. Run it again to resume."""
    from sonar_perception.commands import reproduce as command
    from sonar_perception.jobs import Workers

    reproduction = command.Reproduction(
        output=output or Path("paper-report"),
        data=data,
        own_data=gemini,
        retrain=retrain or (),
        recipe=recipe,
        epochs=epochs,
        search_size=search_size,
        search_widths=search_width or (),
        workers=Workers(jobs, scheduler),
    )
    print(f"Report: {command.reproduce(reproduction, overwrite=overwrite or not output)}")
