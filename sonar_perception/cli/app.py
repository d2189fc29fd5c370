"""The `sonar-perception` command."""

import logging
import signal
import sys
from importlib import import_module

from typer import Typer

from sonar_perception.errors import SonarError
from sonar_perception.log import log

COMMANDS = (
    *("demo", "inspect", "review", "teach", "evaluate", "classify", "survey", "node", "play"),
    *("rviz", "dataset", "pack", "bench", "download", "train", "transfer", "reproduce"),
)


def build_app() -> Typer:
    from sonar_perception.cli import models

    app = Typer(
        help="Features, classes and detections from imaging sonars.",
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for name in COMMANDS:
        command = getattr(import_module(f"sonar_perception.cli.{name}"), name)
        app.command(short_help=command.__doc__.splitlines()[0])(command)  # Else it is cut short.
    app.add_typer(models.app, name="models")
    return app


def _terminate(number: int, _: object) -> None:
    """Leave by an exception, so that half-written outputs are cleared away."""
    sys.exit(128 + number)


def main() -> None:
    signal.signal(signal.SIGTERM, _terminate)
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    arguments = sys.argv[1:]
    if "--ros-args" in arguments:  # rclpy reads the rest from sys.argv.
        arguments = arguments[: arguments.index("--ros-args")]
    try:
        build_app()(arguments, prog_name="sonar-perception")
    except (SonarError, OSError) as error:
        sys.exit(f"error: {error}")
