"""The settings as ROS parameters."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import fields
from difflib import get_close_matches
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

import yaml
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node
from rclpy.parameter import Parameter

from sonar_perception.errors import SonarError
from sonar_perception.settings import NodeSettings, describe

if TYPE_CHECKING:
    from _typeshed import DataclassInstance


def declare(node: Node, defaults: "DataclassInstance") -> None:
    """Any type is taken, so that `20` serves for `20.0`. Empty text means "not set"."""
    for setting in fields(defaults):
        descriptor = ParameterDescriptor(
            description=describe(setting),
            dynamic_typing=True,
            read_only=isinstance(defaults, NodeSettings),
        )
        value = getattr(defaults, setting.name)
        node.declare_parameter(setting.name, "" if value is None else value, descriptor)


def values(node: Node, changes: Iterable[Parameter] = ()) -> dict[str, object]:
    """Every parameter's value, as it would be after the changes."""
    parameters = (*node.get_parameters_by_prefix("").values(), *changes)
    arrays = (Parameter.Type.INTEGER_ARRAY, Parameter.Type.DOUBLE_ARRAY)
    return {p.name: list(p.value) if p.type_ in arrays else p.value for p in parameters}


def refuse_unused(node: Node) -> None:
    """ROS ignores a parameter that nobody declares, and a file that names another node."""
    given, known = node._parameter_overrides, node.get_parameters_by_prefix("")
    for name in given:
        if name not in known and not name.startswith("qos_overrides."):
            close = get_close_matches(name.lower(), known, n=1)
            advice = f"did you mean {close[0]!r}?" if close else "the node reference lists them"
            raise SonarError(f"there is no parameter {name!r}: {advice}")
    reached = {name.partition(".")[0] for name in given}
    for option, file in pairwise(sys.argv):
        names = _names_in_file(Path(file)) if option == "--params-file" else None
        if names and not names & reached:
            raise SonarError(
                f"nothing in {file} is meant for {node.get_fully_qualified_name()}: "
                "put the parameters under that name, or under /**"
            )


def _names_in_file(path: Path) -> set[str]:
    def names(section: object) -> Iterator[str]:
        if isinstance(section, dict):
            for key, inner in section.items():
                yield from map(str, inner or ()) if key == "ros__parameters" else names(inner)

    with suppress(yaml.YAMLError):  # rcl has read the file, and its parser takes a little more.
        return {name.partition(".")[0] for name in names(yaml.safe_load(path.read_bytes()))}
    return set()
