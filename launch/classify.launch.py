"""The sonar node. `bag:=PATH` replays a recording into it, and `rviz:=true` shows the result."""

import sys
from pathlib import Path

from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch.events.process import ProcessExited
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from launch import LaunchContext, LaunchDescription
from sonar_perception.settings import EVERY_SETTING, describe

ARGUMENTS = {
    "bag": "A recording to replay: a bag, an .aris file, a video or a folder of images.",
    "params_file": "A ROS parameter file. Launch arguments override it.",
    "namespace": "For the node and its sonar/ topics.",
    "use_sim_time": "Follow /clock, which a replay then publishes.",
    "rviz": "Open RViz.",
} | {setting.name: describe(setting) for setting in EVERY_SETTING}


def fail_if_it_failed(event: ProcessExited, context: LaunchContext) -> None:
    """An exception is the one way to end a launch with a status other than 0."""
    if event.returncode and not context.is_shutdown:
        raise RuntimeError(f"{event.process_name} ended with status {event.returncode}: see above")


def end_with_it(event: ProcessExited, context: LaunchContext) -> Shutdown | None:
    fail_if_it_failed(event, context)
    return None if context.is_shutdown else Shutdown(reason="the sonar node has ended")


def refuse_unknown_arguments(context: LaunchContext) -> None:
    """Only on the command line: a launch file that includes this one has arguments of its own."""
    if any(Path(word).name == Path(__file__).name for word in sys.argv):
        for name in context.launch_configurations.keys() - ARGUMENTS.keys():
            if any(word.startswith(f"{name}:=") for word in sys.argv):
                raise ValueError(f"there is no launch argument {name!r}: --show-args lists them")


def nodes(context: LaunchContext) -> list[Node]:
    refuse_unknown_arguments(context)
    given = {name: value for name in ARGUMENTS if (value := context.launch_configurations[name])}
    sim_time, rviz = (
        given.get(name, "").lower() in ("true", "1") for name in ("use_sim_time", "rviz")
    )
    # Values stay text, for the node to parse and check as it does everywhere else.
    values = {
        s.name: ParameterValue(given[s.name], value_type=str)
        for s in EVERY_SETTING
        if s.name in given
    }
    files = (
        [Path(given["params_file"]).expanduser().resolve(strict=True)]
        if "params_file" in given
        else []
    )
    shared = {
        "namespace": given.get("namespace"),
        "parameters": [
            *files,
            values | ({"use_sim_time": sim_time} if "use_sim_time" in given else {}),
        ],
        "output": "screen",
    }
    ours = {"package": "sonar_perception", "executable": "sonar-perception", **shared}
    # A recording's contacts lie in its own world, and must not join the vehicle's or another's.
    fresh_map = ["--no-keep-contacts"] * ("bag" in given and "state_folder" not in given)
    actions = [Node(arguments=["node", *fresh_map], on_exit=end_with_it, **ours)]
    if "bag" in given:
        play = ["play", given["bag"], *["--clock"] * sim_time]
        actions.append(Node(arguments=play, on_exit=fail_if_it_failed, **ours))
    if rviz:
        frame = ["--fixed-frame", given["world_frame"]] if "world_frame" in given else []
        actions.append(Node(arguments=["rviz", *frame], **ours))
    return actions


def generate_launch_description() -> LaunchDescription:
    declared = [
        DeclareLaunchArgument(name, default_value="", description=text)
        for name, text in ARGUMENTS.items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=nodes)])
