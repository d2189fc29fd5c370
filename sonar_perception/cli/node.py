"""`node`: the ROS 2 node."""

from sonar_perception.cli.options import with_settings
from sonar_perception.settings import NodeSettings, PipelineSettings, SensorSettings, SurveySettings


@with_settings
def node(
    settings: PipelineSettings,
    sensor: SensorSettings,
    survey: SurveySettings,
    options: NodeSettings,
) -> None:
    """Run the ROS 2 node. The options are its parameters' defaults; --ros-args works as usual."""
    from sonar_perception.ros.running import run_node

    run_node(settings, sensor, survey, options)
