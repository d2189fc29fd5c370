"""The node while it is active: frames and boxes in, answers out, all on one thread."""

import math
import time
from collections.abc import Callable, Iterable
from functools import partial

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from vision_msgs.msg import Detection2DArray

from sonar_perception.errors import SonarError
from sonar_perception.live.engine import Engine
from sonar_perception.live.faults import explain
from sonar_perception.live.health import QUIET_SECONDS, Health
from sonar_perception.live.recent import MAX_WAITING, Arrival, RecentFrames, Wanted
from sonar_perception.log import log
from sonar_perception.messages import wire
from sonar_perception.messages.boxes import message_boxes
from sonar_perception.records import Box
from sonar_perception.ros.diagnostics import FOREIGN, Report
from sonar_perception.ros.frame_input import FrameInput
from sonar_perception.ros.lessons import Lessons
from sonar_perception.ros.publishers import Publishers
from sonar_perception.ros.survey import Survey
from sonar_perception.ros.threads import CallbackThread, take_waiting
from sonar_perception.settings.topics import REGIONS_TOPIC

GRAPH_SECONDS = 0.2
MAX_LOGGED_FORMS = 20


class Stream:
    """A frame is answered by the thread that takes it, and nothing slow runs on that thread."""

    def __init__(
        self,
        node: Node,
        topic: Callable[[], str],
        engine: Engine,
        survey: Survey,
        lessons: Lessons,
        publishers: Publishers,
        health: Health,
    ) -> None:
        self._node, self._topic, self._engine = node, topic, engine
        self._survey, self._publishers, self._health = survey, publishers, health
        self._recent = RecentFrames()
        self._due: dict[str, Arrival] = {}  # The newest unanswered frame of each sonar head.
        self._forms: set[str] = set()
        self._thread = CallbackThread(node, "frames")
        self._input = FrameInput(self._thread, self._on_frames, health.lost)
        # Best effort hears every publisher of boxes.
        self._regions = node.create_subscription(
            Detection2DArray,
            REGIONS_TOPIC,
            self._on_regions,
            QoSProfile(depth=MAX_WAITING, reliability=ReliabilityPolicy.BEST_EFFORT),
            callback_group=self._thread.group,
            raw=True,
        )
        lessons.listen(self._thread, self._recent)
        self._thread.every(GRAPH_SECONDS, self._tend)
        self._tend()
        self._thread.start()

    def close(self) -> None:
        self._thread.stop()
        self._recent.expire(math.inf)

    def diagnose(self, report: Report) -> None:
        health = self._health
        if loss := health.recent_loss():
            report.warnings["lost"] = f"{loss}; {self._input.remedy_for_loss()}"
        if (silence := health.silence()) is not None:
            if time.monotonic() > self._input.since + QUIET_SECONDS:  # Discovery takes a moment.
                what = "no frames" if math.isinf(silence) else f"frames stopped {silence:.0f} s ago"
                report.errors["silence"] = f"{what}: {self._input.why_silent(self._topic())}"
            return
        pipeline = self._engine.pipeline
        report.warnings |= health.picture_warnings(pipeline.model)
        if foreign := pipeline.foreign_warning:
            report.warnings[FOREIGN] = foreign
        if not health.is_answering():
            why = "none is answered"
            if pipeline.regions == "topic":
                why = f"{self._regions.topic_name} brings no usable boxes with their stamps"
            report.errors["unanswered"] = f"frames arrive, but {why}"

    def _tend(self) -> None:
        self._input.follow(self._topic())
        self._recent.expire(time.monotonic())

    def _on_frames(self, arrivals: Iterable[Arrival]) -> None:
        for arrival in arrivals:
            self._health.arrived(arrival.frame_id, arrival.stamp, arrival.time)
            self._recent.add(arrival)
            if self._engine.pipeline.regions != "topic":
                self._make_due(None, arrival)
        self._answer_due()

    def _on_regions(self, data: bytes) -> None:
        waiting = (data, *take_waiting(self._regions))
        if self._engine.pipeline.regions != "topic":
            return
        for content in waiting:
            try:
                message = wire.deserialise(content, wire.DETECTIONS)
                on_found = partial(self._make_due, [box for box, _ in message_boxes(message)])
            except SonarError as error:
                self._health.notice("boxes", f"boxes refused: {error}")
            else:
                stamp = wire.stamp_of(message)
                self._recent.request(Wanted(stamp, message.header.frame_id, on_found))
        self._answer_due()

    def _make_due(self, boxes: list[Box] | None, arrival: Arrival) -> None:
        if self._due.pop(arrival.frame_id, None):
            self._health.count("dropped")
        self._due[arrival.frame_id] = arrival._replace(boxes=boxes)

    def _answer_due(self) -> None:
        due, self._due = self._due, {}
        for arrival in due.values():
            try:
                self._answer(arrival)
            except Exception as error:  # Whatever went wrong, the next frame gets its turn.
                self._health.count("refused")
                self._health.notice("refused", f"frame refused: {explain(error)}")

    def _answer(self, arrival: Arrival) -> None:
        answer = self._engine.answer(arrival, self._survey.with_motion)
        self._publishers.publish(answer)
        self._health.answered(answer.frame, arrival.time)
        try:
            self._survey.add(answer)
        except Exception as error:  # The frame has had its answer, so it was not refused.
            self._health.notice("survey", f"a frame was left off the map: {explain(error)}")
        # Crops from another node may each have a size of their own.
        if answer.form not in self._forms and len(self._forms) < MAX_LOGGED_FORMS:
            self._forms.add(answer.form)
            log.info(f"frames are {answer.form}")
