"""Subscriptions to the vehicle's transforms, odometry, fixes and altitude."""

import threading
from typing import NamedTuple

from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription

from sonar_perception.errors import SonarError
from sonar_perception.live.health import Health
from sonar_perception.log import log
from sonar_perception.messages import wire
from sonar_perception.ros.context import message_class
from sonar_perception.ros.threads import take_waiting
from sonar_perception.survey.navigation import Navigation
from sonar_perception.survey.topics import NAVIGATION_TYPES, TRANSFORMS, choose_topics, is_static

DEPTH = 1000


class Link(NamedTuple):
    topic: str
    msgtype: str
    reliable: bool
    latched: bool

    @property
    def qos(self) -> QoSProfile:
        reliability = ReliabilityPolicy.RELIABLE if self.reliable else ReliabilityPolicy.BEST_EFFORT
        durability = DurabilityPolicy.TRANSIENT_LOCAL if self.latched else DurabilityPolicy.VOLATILE
        return QoSProfile(depth=DEPTH, reliability=reliability, durability=durability)


class NavigationInput:
    """Messages wait in DDS until `take`: waking an executor for each would cost ten times more."""

    def __init__(self, node: Node, navigation: Navigation, health: Health) -> None:
        self._node, self._navigation, self._health = node, navigation, health
        self._unserved = MutuallyExclusiveCallbackGroup()
        self._subscriptions: dict[Link, Subscription] = {}
        self._lock = threading.Lock()
        self.problems: list[str] = []

    def take(self) -> None:
        with self._lock:
            for link, subscription in self._subscriptions.items():
                for data in take_waiting(subscription):
                    try:
                        self._navigation.receive(link.topic, wire.deserialise(data, link.msgtype))
                    except SonarError as error:
                        self._health.notice("navigation", f"{link.topic} refused: {error}")

    def follow(self) -> None:
        """Look at the graph, and subscribe as the chosen topics' publishers require."""
        choice = choose_topics(self._candidates().items(), self._navigation.settings)
        wanted = {self._link(topic, msgtype) for topic, msgtype in choice.topics.items()}
        problems = [*choice.missing, *choice.ambiguous]
        self._drop(self._subscriptions.keys() - wanted)
        for link in wanted - self._subscriptions.keys():
            try:
                self._subscribe(link)
            except SonarError as error:
                problems.append(f"cannot subscribe to {link.topic}: {error}")
        self.problems = problems

    def close(self) -> None:
        self._drop(set(self._subscriptions))

    def _candidates(self) -> dict[str, str]:
        """The published navigation topics, less other vehicles' where this one has its own."""
        node, settings = self._node, self._navigation.settings
        published = {
            topic: types[0]
            for topic, types in node.get_topic_names_and_types()
            if types[0] in NAVIGATION_TYPES and node.count_publishers(topic)
        }
        prefix = f"{node.get_namespace().rstrip('/')}/"
        own_types = {kind for topic, kind in published.items() if topic.startswith(prefix)}
        named = {settings.odometry_topic, settings.fix_topic, settings.altitude_topic}
        remapped = {node.resolve_topic_name(topic) for topic in ("/tf", "/tf_static")}

        def is_ours(topic: str, msgtype: str) -> bool:
            if msgtype == TRANSFORMS and "/tf" not in remapped:
                return topic in remapped
            return topic in named or topic.startswith(prefix) or msgtype not in own_types

        return {topic: kind for topic, kind in published.items() if is_ours(topic, kind)}

    def _link(self, topic: str, msgtype: str) -> Link:
        offers = [info.qos_profile for info in self._node.get_publishers_info_by_topic(topic)]
        durable = any(qos.durability == DurabilityPolicy.TRANSIENT_LOCAL for qos in offers)
        reliable = all(qos.reliability == ReliabilityPolicy.RELIABLE for qos in offers)
        return Link(topic, msgtype, reliable, latched=is_static(topic) and durable)

    def _subscribe(self, link: Link) -> None:
        subscription = self._node.create_subscription(
            message_class(link.msgtype),
            link.topic,
            lambda _: None,
            link.qos,
            callback_group=self._unserved,
            raw=True,
        )
        with self._lock:
            self._subscriptions[link] = subscription
        log.info(f"reading {link.topic}: {link.msgtype}")

    def _drop(self, links: set[Link]) -> None:
        if links:
            self.take()  # A publisher that has ended may have left its last messages.
        for link in links:
            with self._lock:
                subscription = self._subscriptions.pop(link)
            self._node.destroy_subscription(subscription)
