"""`play`: publish a recording."""

from typing import Annotated

from typer import Option

from sonar_perception.cli.options import Boxes, SourcePath, with_settings
from sonar_perception.settings import SensorSettings


@with_settings
def play(
    source: SourcePath,
    sensor: SensorSettings,
    rate: Annotated[
        float | None, Option(min=1e-3, help="Frames a second. Default: as recorded.")
    ] = None,
    speed: Annotated[float | None, Option(min=1e-3, help="A factor on the recorded rate.")] = None,
    lockstep: Annotated[
        bool, Option("--lockstep", help="Wait for the node's answer to each frame.")
    ] = False,
    clock: Annotated[bool, Option("--clock", help="Publish /clock.")] = False,
    navigation: Annotated[
        bool, Option(help="Publish a bag's transforms, odometry, fixes and ranges too.")
    ] = True,
    boxes: Boxes = None,
) -> None:
    """Publish a recording on the node's image topic, and its boxes on sonar/regions."""
    from sonar_perception.commands.play import play_source

    print(
        play_source(
            source,
            sensor,
            boxes,
            rate=rate,
            speed=speed,
            lockstep=lockstep,
            clock=clock,
            navigation=navigation,
        )
    )
