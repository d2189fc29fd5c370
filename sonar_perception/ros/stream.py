"""The node while it is active: frames, regions and lessons in, answers out."""

import math
import time
from collections.abc import Callable
from functools import partial

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from vision_msgs.msg import Detection2DArray

from sonar_perception.errors import SonarError
from sonar_perception.live.engine import Engine
from sonar_perception.live.health import QUIET_SECONDS, Health
from sonar_perception.live.recent import Arrival, RecentFrames
from sonar_perception.live.worker import Worker
from sonar_perception.log import log
from sonar_perception.messages import wire
from sonar_perception.messages.boxes import message_boxes
from sonar_perception.records import Box, LabelledBox
from sonar_perception.ros.frame_input import FrameInput
from sonar_perception.ros.publishers import Publishers
from sonar_perception.settings.topics import REGIONS_TOPIC, TEACH_TOPIC
from sonar_perception.stamps import stamp_text

MAX_WAITING = 100


class Stream:
    """The executor only sorts what arrives. Frames and lessons each have a thread of their own."""

    def __init__(self, node: Node, engine: Engine, publishers: Publishers, health: Health) -> None:
        self._node, self._engine, self._publishers, self._health = node, engine, publishers, health
        self._recent = RecentFrames()
        self._early_boxes: dict[int, list[Box]] = {}
        self._form = ""
        self._frames = Worker(self._answer, depth=1)
        self._lessons: Worker[tuple[Arrival, list[LabelledBox]]] = Worker(self._learn, MAX_WAITING)
        self.input = FrameInput(node, self._on_frame, partial(health.count, "lost"))
        # Best effort hears every publisher of boxes. A lesson must not be lost: it is reliable.
        any_publisher = QoSProfile(depth=MAX_WAITING, reliability=ReliabilityPolicy.BEST_EFFORT)
        self._subscriptions = [
            node.create_subscription(
                Detection2DArray, topic, partial(self._on_boxes, then), qos, raw=True
            )
            for topic, then, qos in (
                (REGIONS_TOPIC, self._on_regions, any_publisher),
                (TEACH_TOPIC, self._on_lesson, MAX_WAITING),
            )
        ]

    def close(self) -> None:
        self.input.close()
        for subscription in self._subscriptions:
            self._node.destroy_subscription(subscription)
        self._frames.stop()
        self._lessons.stop()

    def warnings(self, topic: str) -> dict[str, str]:
        if (silence := self._health.silence()) is not None:
            if time.monotonic() < self.input.since + QUIET_SECONDS:  # Discovery takes a moment.
                return {}
            stopped = "no frames" if math.isinf(silence) else f"frames stopped {silence:.0f} s ago"
            return {
                "silence": f"{stopped}: {self.input.why_silent(topic)}"
            } | self._health.notices()
        warnings = self._health.notices() | self._health.picture_warnings(
            self._engine.pipeline.model
        )
        if self._engine.pipeline.regions == "topic" and not self._health.is_answering():
            regions = self._node.resolve_topic_name(REGIONS_TOPIC)
            warnings["regions"] = (
                f"frames arrive, but {regions} brings no usable boxes with their stamps"
            )
        return warnings

    def _on_frame(self, arrival: Arrival) -> None:
        self._health.arrived(arrival.stamp, arrival.time)
        self._recent.add(arrival)
        if self._engine.pipeline.regions != "topic":
            self._queue(arrival)
        elif arrival.stamp in self._early_boxes:
            self._queue(arrival._replace(boxes=self._early_boxes.pop(arrival.stamp)))

    def _queue(self, arrival: Arrival) -> None:
        if self._frames.put(arrival):
            self._health.count("dropped")

    def _on_boxes(self, then: Callable[[int, list[LabelledBox]], None], data: bytes) -> None:
        try:
            then(wire.peek_stamp(data), message_boxes(wire.deserialise(data, wire.DETECTIONS)))
        except SonarError as error:
            self._health.notice("boxes", f"boxes refused: {error}")

    def _on_regions(self, stamp: int, labelled: list[LabelledBox]) -> None:
        if self._engine.pipeline.regions != "topic":
            return
        boxes = [box for box, _ in labelled]
        if arrival := self._recent.find(stamp):
            self._queue(arrival._replace(boxes=boxes))
        else:
            self._early_boxes[stamp] = boxes
            if len(self._early_boxes) > MAX_WAITING:
                del self._early_boxes[next(iter(self._early_boxes))]

    def _on_lesson(self, stamp: int, boxes: list[LabelledBox]) -> None:
        if not (arrival := self._recent.find(stamp)):
            self._lesson_failed(f"no recent frame has the stamp {stamp_text(stamp)}")
        elif self._lessons.put((arrival, boxes)):
            self._lesson_failed(f"more than {MAX_WAITING} were waiting")

    def _lesson_failed(self, reason: object) -> None:
        log.warning(f"lesson refused: {reason}")
        self._health.notice("lesson", f"lesson refused: {reason}")

    def _learn(self, lesson: tuple[Arrival, list[LabelledBox]]) -> None:
        try:
            self._engine.teach(*lesson)
        except Exception as error:  # Whatever went wrong, the next lesson gets its turn.
            self._lesson_failed(error)
        else:
            self._health.model_changed()
            self._publishers.describe(self._engine)
            log.info(f"learned {', '.join(sorted({label for _, label in lesson[1]}))}")

    def _answer(self, arrival: Arrival) -> None:
        try:
            answer = self._engine.answer(arrival)
            self._publishers.publish(answer)
        except Exception as error:  # Whatever went wrong, the next frame gets its turn.
            self._health.count("refused")
            self._health.notice("refused", f"frame refused: {error}")
            return
        self._health.answered(answer.frame, answer.detections, arrival.time)
        if answer.form != self._form:
            self._form = answer.form
            # Crops from another node may each have a size of their own.
            self._node.get_logger().info(f"frames are {answer.form}", throttle_duration_sec=1)
