"""`review`: draw, teach and confirm in the browser."""

from pathlib import Path
from typing import Annotated

from typer import Option

from sonar_perception.cli.options import Poses, SourcePaths, with_settings
from sonar_perception.settings import SensorSettings, SurveySettings


@with_settings
def review(
    sources: SourcePaths,
    sensor: SensorSettings,
    survey: SurveySettings,
    project: Annotated[
        Path, Option(help="The folder that keeps your edits, models and exports.")
    ] = Path("sonar-review"),
    model: Annotated[str | None, Option(help="The model to start from. Default: general.")] = None,
    boxes: Annotated[
        str | None, Option(help="Labels to import: a topic, or a labelling tool's export.")
    ] = None,
    poses: Poses = None,
    port: Annotated[
        int, Option(min=0, max=65535, show_default=False, help="Default: any free one.")
    ] = 0,
    browser: Annotated[bool, Option(help="Open the page in your browser.")] = True,
) -> None:
    """Draw boxes, teach a model and check contacts, in your browser."""
    from sonar_perception.commands import review as command
    from sonar_perception.review.workbench import Setup

    setup = Setup(sources, project.expanduser(), model, sensor, survey, poses)
    command.review(setup, boxes, port, browser=browser)
