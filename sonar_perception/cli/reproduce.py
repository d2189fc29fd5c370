"""`reproduce`: the paper's tables and figures."""

from pathlib import Path
from typing import Annotated

from typer import Option

from sonar_perception.cli.options import Jobs, Output, PublicData, Scheduler


def reproduce(
    output: Output = Path("paper-report"),
    data: PublicData = None,
    gemini: Annotated[
        Path | None, Option(help="Your own data set for Table IV, in place of NKSID.")
    ] = None,
    retrain: Annotated[
        list[str] | None, Option(help="all; or models, ordered or widths. Repeatable. Needs torch.")
    ] = None,
    recipe: Annotated[str, Option(help="For --retrain: paper or short.")] = "paper",
    epochs: Annotated[
        int | None, Option(min=1, help="For --retrain. Default: the recipe's.")
    ] = None,
    search_size: Annotated[int, Option(help="The input size of the width search.")] = 96,
    search_width: Annotated[list[int] | None, Option(help="A width to try. Repeatable.")] = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Write a report with the paper's values beside ours. Run it again to resume."""
    from sonar_perception.files import check_apart
    from sonar_perception.jobs import Workers
    from sonar_perception.reports.page import check_report_folder
    from sonar_perception.reproduce import report

    check_report_folder(output)
    check_apart(output, data, gemini)
    workers = Workers(jobs, scheduler)
    request = report.Request(
        output,
        data,
        gemini,
        retrain or (),
        recipe,
        epochs,
        search_size,
        search_width or (),
        workers,
    )
    print(f"Report: {report.reproduce(request)}")
