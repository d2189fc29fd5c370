"""`bench`: time the models on this machine."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sonar_perception.cli.options import with_settings
from sonar_perception.settings import PipelineSettings, SensorSettings


@with_settings
def bench(
    settings: PipelineSettings,
    sensor: SensorSettings,
    source: Annotated[
        Path | None, Argument(help="Your own recording. Default: a simulated dive.")
    ] = None,
    rate: Annotated[
        float, Option(min=1e-3, help="The frames a second that a model must keep up with.")
    ] = 15,
    every_model: Annotated[
        bool, Option("--all", help="Every shipped model, not only those at 96 pixels.")
    ] = False,
) -> None:
    """Time each model on a crop and on a frame, and say which ones fit a frame rate."""
    from sonar_perception.commands.bench import bench_table
    from sonar_perception.models.catalogue import DEFAULT, TEACHING_BASE, shipped_models

    shipped = [
        name
        for name in shipped_models()
        if name != DEFAULT and (every_model or name == TEACHING_BASE or name.endswith("-96"))
    ]
    print(
        bench_table(
            [settings.model] if settings.model else [DEFAULT, *shipped],
            rate,
            source,
            settings,
            sensor,
        ).text()
    )
