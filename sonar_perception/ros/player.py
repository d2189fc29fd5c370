"""Publishing a recording as its driver would have, at a rate or in lockstep with the node."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import rclpy
from rclpy.duration import Duration
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.qos import QoSProfile

from sonar_perception.errors import SonarError
from sonar_perception.io.replay import Replayed
from sonar_perception.io.sources.bag import Bag
from sonar_perception.io.sources.source import Source
from sonar_perception.log import log
from sonar_perception.messages import wire
from sonar_perception.messages.boxes import boxes_message
from sonar_perception.ros import parameters
from sonar_perception.ros.context import message_class, ros_running
from sonar_perception.ros.navigation_player import NavigationPlayer
from sonar_perception.settings import SensorSettings, pick
from sonar_perception.settings.topics import DETECTIONS_TOPIC, REGIONS_TOPIC
from sonar_perception.stamps import SECOND
from sonar_perception.survey.recorded import has_navigation

NODE_SECONDS, ANSWER_SECONDS = 30, 3
SETTLE_SECONDS = 0.3  # We see a match a little before the other side does.
MAX_UNANSWERED = 5
NAVIGATION_SECONDS = 10  # For the node to subscribe. It may be set to read other topics.
TRAILING_POSES = 3 * SECOND


class Exchange(NamedTuple):
    sent: Replayed
    answer: wire.Message | None  # The node's detections; None if none came.
    seconds: float


class Player:
    def __init__(self, node: Node, sensor: SensorSettings, *, clock: bool = False) -> None:
        self.node, self.sensor, self._topic = node, sensor, sensor.live_topic
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(node)
        self._frames: Publisher | None = None
        self._regions = node.create_publisher(message_class(wire.DETECTIONS), REGIONS_TOPIC, 100)
        self._navigation: NavigationPlayer | None = None
        self._clock = None
        if clock:
            self._clock = node.create_publisher(message_class(wire.CLOCK), "/clock", 10)

    def add_navigation(self, source: Source) -> None:
        """From now on, each frame follows the navigation that was recorded before it."""
        if isinstance(source, Bag) and has_navigation(source):
            self._navigation = NavigationPlayer(self.node, source)

    def wait(self, done: Callable[[], object], seconds: float) -> bool:
        """Serve callbacks until `done`, or for this long."""
        deadline = time.monotonic() + seconds
        while not done():
            if (left := deadline - time.monotonic()) <= 0:
                return False
            self._executor.spin_once(timeout_sec=min(left, 0.05))
        return True

    def wait_for(self, heard: deque[bytes], stamp: int) -> bool:
        """Wait until the latest message of a topic has this stamp."""
        return self.wait(lambda: heard and wire.peek_stamp(heard[-1]) == stamp, ANSWER_SECONDS)

    def listen(self, topic: str, msgtype: str, qos: QoSProfile | int = 100) -> deque[bytes]:
        """The latest serialised messages of a topic, which grow while `wait` runs."""
        heard: deque[bytes] = deque(maxlen=1000)

        def keep(content: bytes) -> None:  # rclpy reads its signature, and a built-in has none.
            heard.append(content)

        self.node.create_subscription(message_class(msgtype), topic, keep, qos, raw=True)
        return heard

    def at_rate(
        self, entries: Iterable[Replayed], speed: float, hertz: float | None
    ) -> Iterator[Replayed]:
        """Keep the recorded intervals, divided by `speed`; or send `hertz` frames a second."""
        due, last = 0.0, None
        for entry in entries:
            self._connect(entry, lambda: True, float("inf"))
            if last is None:
                due = time.monotonic()
            else:
                due += 1 / hertz if hertz else max(0, entry.time - last) / SECOND / speed
            # After a stall, carry on from now: a burst would only be dropped.
            due, last = max(due, time.monotonic() - 0.005), entry.time
            self.wait(lambda: False, due - time.monotonic())
            self.send(entry)
            yield entry
        self._finish(last or 0)

    def in_lockstep(self, entries: Iterable[Replayed], answers: deque[bytes]) -> Iterator[Exchange]:
        """Send each frame when the last one's detections have come in on `answers`."""
        unanswered = last = 0
        for entry in entries:
            last = entry.time
            self._connect(entry, self._node_is_listening, NODE_SECONDS)
            answers.clear()
            started, stamp = time.monotonic(), wire.stamp_of(entry.message)
            self.send(entry)
            came = self.wait_for(answers, stamp)
            seconds = time.monotonic() - started
            unanswered = 0 if came else unanswered + 1
            if unanswered == MAX_UNANSWERED:
                raise SonarError(
                    f"the node left {unanswered} frames in a row unanswered: see its log"
                )
            yield Exchange(
                entry, wire.deserialise(answers[-1], wire.DETECTIONS) if came else None, seconds
            )
        self._finish(last)

    def send(self, entry: Replayed) -> None:
        if self._clock:
            now = wire.new_header(entry.time, "").stamp
            self._clock.publish(wire.serialise(wire.new(wire.CLOCK, now)))
        if self._navigation:
            self._navigation.send_until(entry.time)
        if entry.boxes is not None:
            self._regions.publish(wire.serialise(boxes_message(entry.message.header, entry.boxes)))
        if self._frames:
            self._frames.publish(wire.serialise(entry.message))

    def _finish(self, last_time: int) -> None:
        """Send the poses that the last frame waits for, and let everything arrive."""
        publishers = [self._frames] if self._frames else []
        if self._navigation:
            self._navigation.send_until(last_time + TRAILING_POSES)
            publishers += self._navigation.publishers.values()
        for publisher in publishers:
            publisher.wait_for_all_acked(Duration(seconds=ANSWER_SECONDS))

    def _node_is_listening(self) -> bool:
        resolve = self.node.resolve_topic_name
        readers = self.node.get_subscriptions_info_by_topic(resolve(self._topic))
        writers = self.node.get_publishers_info_by_topic(resolve(DETECTIONS_TOPIC))
        return any(
            (r.node_name, r.node_namespace) == (w.node_name, w.node_namespace)
            for r in readers
            for w in writers
        )

    def _connect(self, entry: Replayed, ready: Callable[[], bool], seconds: float) -> None:
        """Frames sent before anyone listens are lost, so the first one waits."""
        if self._frames:
            return
        kind = message_class(wire.current_name(entry.message.__msgtype__))
        self._frames = frames = self.node.create_publisher(kind, self._topic, 10)
        log.info(f"waiting for a subscriber on {frames.topic_name}")
        if not self.wait(lambda: frames.get_subscription_count() and ready(), seconds):
            raise SonarError(f"no sonar_perception node reads {frames.topic_name}")
        if self._navigation and self._node_is_listening():
            self.wait(self._navigation.is_heard, NAVIGATION_SECONDS)
        self.wait(lambda: False, SETTLE_SECONDS)


@contextmanager
def open_player(sensor: SensorSettings, *, clock: bool = False) -> Iterator[Player]:
    with ros_running():
        node = rclpy.create_node("sonar_player")
        try:
            parameters.declare(node, sensor)
            yield Player(node, pick(SensorSettings, parameters.values(node)), clock=clock)
        finally:
            node.destroy_node()
