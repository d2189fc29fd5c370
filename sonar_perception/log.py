"""The package's logger. The commands show it on stderr, and the node in its ROS log."""

import logging

log = logging.getLogger("sonar_perception")
