"""Every setting, once. The node's parameters, launch arguments and options are made from these.

The launch file imports this in ROS's own Python, so it imports no library at the top.
"""

from dataclasses import fields

from sonar_perception.settings.node import NodeSettings
from sonar_perception.settings.parsing import describe, parse, pick
from sonar_perception.settings.pipeline import PipelineSettings
from sonar_perception.settings.sensor import SensorSettings
from sonar_perception.settings.survey import SurveySettings

__all__ = [
    "NodeSettings",
    "PipelineSettings",
    "SensorSettings",
    "SurveySettings",
    "describe",
    "parse",
    "pick",
]

KINDS = (PipelineSettings, SensorSettings, SurveySettings, NodeSettings)
EVERY_SETTING = tuple(setting for kind in KINDS for setting in fields(kind))
