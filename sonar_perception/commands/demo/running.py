"""`demo`: check the output folder, and tell the story with ROS or without."""

import tempfile
from importlib.util import find_spec
from pathlib import Path

from sonar_perception.commands.demo.story import tell
from sonar_perception.commands.demo.without_ros import InProcess
from sonar_perception.io.bags import check_bag_output
from sonar_perception.io.outputs import check_outputs_in
from sonar_perception.io.sources.opening import open_source
from sonar_perception.live.engine import Engine
from sonar_perception.reports.pictures import is_own_picture
from sonar_perception.settings import PipelineSettings, SensorSettings


def run_demo(
    source: Path | None,
    output: Path | None,
    settings: PipelineSettings,
    sensor: SensorSettings,
    *,
    overwrite: bool,
) -> None:
    folder, overwrite = output or Path("demo-output"), overwrite or not output
    check_outputs_in(folder, ["demo.png"], [source], is_ours=is_own_picture, overwrite=overwrite)
    for bag in () if source else ("simulated-lessons", "simulated-dive"):
        check_bag_output(folder / bag, (), overwrite=overwrite)
    with tempfile.TemporaryDirectory() as state:
        engine = Engine(settings, sensor, Path(state))
        if source:  # Fail here with the reason, and not later with a node that stays silent.
            next(iter(open_source(source, sensor, need_fan=engine.pipeline.needs_fan)))
        if not find_spec("rclpy"):
            print("There is no ROS 2 here, so this runs the node's pipeline without it.")
            tell(InProcess(engine), folder, source, sensor)
            return
        from sonar_perception.commands.demo.with_ros import running_node

        with running_node(settings, sensor, Path(state)) as node:
            tell(node, folder, source, sensor)
