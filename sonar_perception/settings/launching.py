"""Settings as the words of a command line."""

import shlex
from collections.abc import Mapping
from pathlib import Path

from sonar_perception.settings.sensor import presets


def option_name(setting: str) -> str:
    return f"--{setting.replace('_', '-')}"


def as_options(values: Mapping[str, object]) -> list[str]:
    """One word for each setting, as `sonar-perception` takes it."""
    return [
        option_name(name if value else f"no_{name}")
        if isinstance(value, bool)
        else f"{option_name(name)}={value}"
        for name, value in values.items()
    ]


def launch_line(**arguments: object) -> str:
    """The command that runs the node from any folder. Each argument is quoted for a shell."""
    if (preset := str(arguments.get("sensor", ""))) and preset.lower() not in presets():
        arguments["sensor"] = Path(preset).expanduser().resolve()
    words = (shlex.quote(f"{name}:={value}") for name, value in arguments.items())
    return " ".join(("ros2 launch sonar_perception classify.launch.py", *words))
