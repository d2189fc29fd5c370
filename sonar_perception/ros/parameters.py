"""The settings as ROS parameters."""

from collections.abc import Iterable
from dataclasses import fields

from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node
from rclpy.parameter import Parameter

from sonar_perception.settings import NodeSettings, PipelineSettings, SensorSettings, describe


def declare(node: Node, defaults: PipelineSettings | SensorSettings | NodeSettings) -> None:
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
