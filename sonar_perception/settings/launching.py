"""The command that runs the node with given settings."""

import shlex


def launch_line(**arguments: object) -> str:
    """Each argument is quoted for a shell."""
    words = (shlex.quote(f"{name}:={value}") for name, value in arguments.items())
    return " ".join(("ros2 launch sonar_perception classify.launch.py", *words))
