"""The `sonar-perception` command."""

import logging
import sys

from typer import Typer

from sonar_perception.cli import train
from sonar_perception.errors import SonarError
from sonar_perception.progress import log

app = Typer(
    help="Features, classes and detections from imaging sonars.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(train.train)
app.command("x")(train.train)


def main() -> None:
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    try:
        app(prog_name="sonar-perception")
    except (SonarError, OSError) as error:
        sys.exit(f"error: {error}")
