"""`demo`: the real node on a simulated dive, or on your own recording."""

import tempfile
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sonar_perception.cli.options import with_settings
from sonar_perception.settings import PipelineSettings, SensorSettings


@with_settings
def demo(
    settings: PipelineSettings,
    sensor: SensorSettings,
    source: Annotated[
        Path | None, Argument(help="Your own recording. Default: a simulated dive.")
    ] = None,
    output: Annotated[Path, Option("--output", "-o", help="The folder for the picture.")] = Path(
        "demo-output"
    ),
) -> None:
    """Teach three classes, then detect and track them, through the real node."""
    from sonar_perception.demo.story import tell
    from sonar_perception.demo.without_ros import InProcess
    from sonar_perception.files import check_apart
    from sonar_perception.live.engine import Engine
    from sonar_perception.sources.opening import open_source

    check_apart(output / "demo.png", source)
    with tempfile.TemporaryDirectory() as state:
        engine = Engine(settings, sensor, Path(state))
        if source:  # Fail here with the reason, and not later with a node that stays silent.
            next(iter(open_source(source, sensor, need_fan=engine.pipeline.needs_fan)))
        if not find_spec("rclpy"):
            print("There is no ROS 2 here, so this runs the node's pipeline without it.")
            tell(InProcess(engine), output, source, sensor)
            return
        from sonar_perception.demo.with_ros import running_node

        with running_node(settings, sensor, Path(state)) as node:
            tell(node, output, source, sensor)
