"""Starting and ending rclpy, and finding message classes."""

import os
import re
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import rclpy
from rclpy.logging import LoggingSeverity, get_logger_effective_level, set_logger_level
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions

from sonar_perception.errors import SonarError
from sonar_perception.paths import shipped

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
PROFILE_VARIABLE = "FASTRTPS_DEFAULT_PROFILES_FILE"
TRANSPORT_VARIABLES = {
    PROFILE_VARIABLE,
    "FASTDDS_DEFAULT_PROFILES_FILE",
    "FASTDDS_BUILTIN_TRANSPORTS",
}


@contextmanager
def ros_running() -> Iterator[None]:
    """Ctrl-C and SIGTERM raise KeyboardInterrupt, and rclpy stays usable until the block ends."""
    _use_large_frame_profile()
    signal.signal(signal.SIGINT, _interrupt)
    signal.signal(signal.SIGTERM, _interrupt)
    _start_rclpy()
    try:
        yield
    finally:
        rclpy.try_shutdown()


def _start_rclpy() -> None:
    set_logger_level("rcl", LoggingSeverity.FATAL)  # It would say less about the same failure.
    try:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:  # rclpy's own error classes are private.
        raise SonarError(_start_failure(str(error))) from error
    if get_logger_effective_level("rcl") == LoggingSeverity.FATAL:  # No --log-level has set it.
        set_logger_level("rcl", LoggingSeverity.UNSET)


def _start_failure(text: str) -> str:
    """rcl's message on one line, without the places in its C source."""
    reason = " ".join(re.sub(r", at \S+:\d+", "", text).split())
    reason = reason.removeprefix("failed to initialize rcl: ")
    if "params file" in reason:
        return f"{reason}. A parameter file is indented with spaces, and gives each name a value"
    return f"ROS did not start: {reason}"


def _interrupt(*_: object) -> None:
    # A terminal and `ros2 launch` both send the signal, and the second must not break the clean-up.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    raise KeyboardInterrupt


def _use_large_frame_profile() -> None:
    """Unless the user has set up Fast DDS's transports already.

    Without it, one overlay overruns the shared memory and holds up every topic for seconds.
    """
    # The profile's own UDP transport would undo Humble's way of staying on one host.
    if not TRANSPORT_VARIABLES & os.environ.keys() and os.environ.get("ROS_LOCALHOST_ONLY") != "1":
        os.environ[PROFILE_VARIABLE] = str(shipped("config") / "large_frames.xml")


def message_class(msgtype: str) -> Any:  # noqa: ANN401
    package, _, name = msgtype.split("/")
    try:
        return getattr(import_module(f"{package}.msg"), name)
    except (ImportError, AttributeError) as error:
        raise SonarError(f"{msgtype} is not installed: install the {package} package") from error
