"""Everything that needs rclpy."""

from importlib.util import find_spec

from sonar_perception.errors import SonarError

if not find_spec("rclpy"):
    raise SonarError("this needs ROS 2: source your ROS install, or run `make setup` on x86-64")
