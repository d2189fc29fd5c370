"""The node's state on /diagnostics and in its log."""

import logging
import time

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

REPEAT_SECONDS = 10


class RosLog(logging.Handler):
    """Sends the library's messages to the node's log."""

    def __init__(self, node: Node) -> None:
        super().__init__()
        self._logger = node.get_logger()

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING:
            self._logger.warning(self.format(record))
        else:
            self._logger.info(self.format(record))


class Diagnostics:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._logged: dict[str, float] = {}

    def publish(self, warnings: dict[str, str], figures: dict[str, str], hardware: str) -> None:
        """Each kind of warning is also logged, at most once in a while."""
        now = time.monotonic()
        for kind, text in warnings.items():
            if now >= self._logged.get(kind, -REPEAT_SECONDS) + REPEAT_SECONDS:
                self._logged[kind] = now
                self._node.get_logger().warning(text)
        status = DiagnosticStatus(
            level=DiagnosticStatus.WARN if warnings else DiagnosticStatus.OK,
            name=self._node.get_fully_qualified_name(),
            message="; ".join(warnings.values()) or "ok",
            hardware_id=hardware,
            values=[KeyValue(key=key, value=value) for key, value in figures.items()],
        )
        array = DiagnosticArray(status=[status])
        array.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(array)
