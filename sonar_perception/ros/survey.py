"""The survey in the node: navigation in, and contacts and alerts out."""

import math
import time
from pathlib import Path

from rclpy.node import Node
from std_srvs.srv import Trigger
from vision_msgs.msg import Detection3D, Detection3DArray
from visualization_msgs.msg import MarkerArray

from sonar_perception.live.engine import Answer
from sonar_perception.live.faults import explain
from sonar_perception.live.health import Health
from sonar_perception.log import log
from sonar_perception.messages import wire
from sonar_perception.ros.contact_markers import contact_markers
from sonar_perception.ros.context import LATCHED
from sonar_perception.ros.diagnostics import Report
from sonar_perception.ros.navigation_input import NavigationInput
from sonar_perception.ros.threads import CallbackThread
from sonar_perception.settings import SensorSettings, topics
from sonar_perception.settings.survey import SurveySettings
from sonar_perception.sonar.frame import Frame
from sonar_perception.survey.alerts import Alert
from sonar_perception.survey.messages import alert_message
from sonar_perception.survey.surveyor import Surveyor

POLL_SECONDS, GRAPH_SECONDS, CONTACTS_SECONDS = 0.1, 0.5, 1.0
END_OF_RUN_SECONDS = 5  # After this long without a frame, the objects in view are concluded.
ALERTS_DEPTH = 100


class Survey:
    """It lasts while the node is configured. Publishing and saving have a thread of their own."""

    def __init__(
        self, node: Node, settings: SurveySettings, store: Path | None, health: Health
    ) -> None:
        self._node, self._health = node, health
        self.surveyor = Surveyor(settings, store)
        self._input = NavigationInput(node, self.surveyor.navigation, health)
        self._contacts = node.create_publisher(Detection3DArray, topics.CONTACTS_TOPIC, LATCHED)
        self._markers = node.create_publisher(MarkerArray, topics.CONTACT_MARKERS_TOPIC, LATCHED)
        self._alerts = node.create_publisher(Detection3D, topics.ALERTS_TOPIC, ALERTS_DEPTH)
        self._clearing = node.create_service(Trigger, "sonar/clear_contacts", self._clear)
        self._published = self._drawn = -1  # The surveyor's revision.
        self._count, self._last_frame_time = 0, math.inf
        self._share_contacts()
        if self._count:
            log.info(
                f"resuming with {self._count} contacts in {self.surveyor.world_frame!r}: "
                f"{self._clearing.srv_name} forgets them"
            )
        self._thread = CallbackThread(node, "survey")
        self._thread.every(POLL_SECONDS, self._poll)
        self._thread.every(GRAPH_SECONDS, self._input.follow)
        self._thread.every(CONTACTS_SECONDS, self._share_contacts)
        self._thread.start()

    def close(self) -> None:
        self._thread.stop()
        self._input.close()
        self._raise(self.surveyor.flush())
        self._share_contacts()
        self._node.destroy_service(self._clearing)
        for publisher in (self._contacts, self._markers, self._alerts):
            self._node.destroy_publisher(publisher)

    def reconfigure(self, settings: SurveySettings, sensor: SensorSettings) -> None:
        self.surveyor.navigation.axes_stated = bool(sensor.with_preset().axes)
        if settings != self.surveyor.settings:
            self.surveyor.reconfigure(settings)

    def with_motion(self, frame: Frame) -> Frame:
        self._input.take()
        return self.surveyor.with_motion(frame)

    def add(self, answer: Answer) -> None:
        self.surveyor.threshold = answer.pipeline.threshold
        self._last_frame_time = time.monotonic()
        self._raise(self.surveyor.add(answer.frame, answer.detections))

    def diagnose(self, report: Report) -> None:
        surveyor = self.surveyor
        report.figures["contacts"] = str(self._count)
        report.figures["placed"] = str(surveyor.placed)
        report.figures["unplaced"] = str(surveyor.unplaced)
        report.figures["world_frame"] = surveyor.world_frame or ""
        if self._input.problems:
            report.warnings["navigation topics"] = "; ".join(self._input.problems)
        # A sonar with no navigation at all is in order, unless a setting asks for a map.
        wanted = surveyor.navigation.heard or surveyor.settings.world_frame
        if wanted and (problem := surveyor.problem):
            report.warnings["pose"] = f"frames are not placed on the map: {problem}"

    def _raise(self, alerts: list[Alert]) -> None:
        for alert in alerts:
            self._alerts.publish(wire.serialise(alert_message(alert)))

    def _poll(self) -> None:
        self._input.take()
        self._raise(self.surveyor.poll())
        if time.monotonic() > self._last_frame_time + END_OF_RUN_SECONDS:
            self._last_frame_time = math.inf
            self._raise(self.surveyor.flush())

    def _share_contacts(self) -> None:
        surveyor, revision = self.surveyor, self.surveyor.revision
        try:
            surveyor.save()  # First, so that a contact that was published outlives a crash.
        except OSError as error:
            self._health.notice("contacts", f"the contacts cannot be saved: {error}")
        if revision != self._published:
            self._contacts.publish(surveyor.contacts_bytes())
            self._published, self._count = revision, len(surveyor.contacts())
        if revision != self._drawn and self._markers.get_subscription_count():
            self._markers.publish(contact_markers(surveyor.contacts(), surveyor.world_frame or ""))
            self._drawn = revision

    def _clear(self, _: Trigger.Request, reply: Trigger.Response) -> Trigger.Response:
        try:
            count = len(self.surveyor.contacts())
            self.surveyor.clear()
            reply.success, reply.message = True, f"cleared {count} contacts"
        except Exception as error:  # Whatever went wrong, the caller gets an answer.
            reply.message = explain(error)
        log.info(reply.message)
        return reply
