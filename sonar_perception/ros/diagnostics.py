"""The node's state on /diagnostics and in its log."""

import logging
import time
from dataclasses import dataclass, field

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from sonar_perception.log import log

FOREIGN = "foreign"
REPEAT_SECONDS = 10
LASTING_REPEAT_SECONDS = {FOREIGN: 600}  # It holds until someone teaches.


class RosLog(logging.Handler):
    """Sends the library's messages to the node's log."""

    def __init__(self, node: Node) -> None:
        super().__init__()
        self._logger = node.get_logger()

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.ERROR:
            self._logger.error(self.format(record))
        elif record.levelno >= logging.WARNING:
            self._logger.warning(self.format(record))
        else:
            self._logger.info(self.format(record))


@dataclass
class Report:
    """Errors and warnings are texts under their kind. An error means that nothing is answered."""

    errors: dict[str, str] = field(default_factory=dict)
    warnings: dict[str, str] = field(default_factory=dict)
    figures: dict[str, str] = field(default_factory=dict)


class Diagnostics:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._next_log: dict[str, float] = {}

    def publish(self, report: Report, hardware: str) -> None:
        """Each kind of problem is also logged, at most once in a while."""
        now, problems = time.monotonic(), report.errors | report.warnings
        for kind, text in problems.items():
            if now >= self._next_log.get(kind, 0):
                self._next_log[kind] = now + LASTING_REPEAT_SECONDS.get(kind, REPEAT_SECONDS)
                log.log(logging.ERROR if kind in report.errors else logging.WARNING, text)
        level = DiagnosticStatus.WARN if problems else DiagnosticStatus.OK
        status = DiagnosticStatus(
            level=DiagnosticStatus.ERROR if report.errors else level,
            name=self._node.get_fully_qualified_name(),
            message="; ".join(problems.values()) or "ok",
            hardware_id=hardware,
            values=[KeyValue(key=key, value=value) for key, value in report.figures.items()],
        )
        array = DiagnosticArray(status=[status])
        array.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(array)
