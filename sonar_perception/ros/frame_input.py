"""A subscription that follows its publisher's type and reliability."""

import time
from collections.abc import Callable, Iterable
from itertools import chain
from typing import NamedTuple

from rclpy.node import SubscriptionEventCallbacks
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription

from sonar_perception.errors import SonarError
from sonar_perception.live.recent import Arrival
from sonar_perception.log import log
from sonar_perception.messages import wire
from sonar_perception.paths import shipped
from sonar_perception.ros.context import message_class
from sonar_perception.ros.threads import CallbackThread, take_waiting

DEPTH = 100  # Deep, so that old frames are dropped by us, where they can be counted.
LARGE_FRAMES = (
    "large best-effort frames overrun DDS's buffers: publish them as reliable, or start the driver "
    "with FASTRTPS_DEFAULT_PROFILES_FILE={profile}"
)


class Link(NamedTuple):
    topic: str
    msgtype: str
    reliable: bool


class FrameInput:
    """`on_frames` gets every frame that has come since its last call, oldest first."""

    def __init__(
        self,
        thread: CallbackThread,
        on_frames: Callable[[Iterable[Arrival]], None],
        on_lost: Callable[[int], None],
    ) -> None:
        self._thread, self._node = thread, thread.node
        self._on_frames, self._on_lost = on_frames, on_lost
        self._subscription: Subscription | None = None
        self._link: Link | None = None
        self._publishers: list[bytes] = []  # Oldest first.
        self._problem = ""
        self.since = time.monotonic()  # Of the start, or of the latest subscription.

    def follow(self, topic: str) -> None:
        """Look at the graph, and subscribe afresh if the publisher is not what it was."""
        wanted = self._offered(topic) or (
            self._link if self._link and self._link.topic == topic else None
        )
        if wanted == self._link:
            return
        if self._subscription:
            # DDS frees the topic's old type only after this callback, so the next one subscribes.
            self.close()
        elif wanted:
            self._subscribe(wanted)

    def close(self) -> None:
        if self._subscription:
            self._node.destroy_subscription(self._subscription)
        self._subscription = self._link = None

    def remedy_for_loss(self) -> str:
        if (link := self._link) and link.reliable:
            return "the driver's queue overflows: give its publisher a greater depth"
        return LARGE_FRAMES.format(profile=shipped("config") / "large_frames.xml")

    def why_silent(self, topic: str) -> str:
        if self._problem:
            return self._problem
        if self._node.count_publishers(topic):
            silent = f"{topic} has a publisher, but no frame arrives from it"
            best_effort = (link := self._link) and not link.reliable
            return f"{silent}. If it does send, {self.remedy_for_loss()}" if best_effort else silent
        others = [
            f"{name} ({types[0]})"
            for name, types in self._node.get_topic_names_and_types()
            if wire.carries_frames(types[0]) and self._published_by_others(name)
        ]
        advice = (
            f"set image_topic to one of {', '.join(others)}" if others else "no image topic exists"
        )
        return f"nothing publishes {topic}; {advice}"

    def _published_by_others(self, topic: str) -> bool:
        me = (self._node.get_name(), self._node.get_namespace())
        publishers = self._node.get_publishers_info_by_topic(topic)
        return any((info.node_name, info.node_namespace) != me for info in publishers)

    def _offered(self, topic: str) -> Link | None:
        found = {bytes(i.endpoint_gid): i for i in self._node.get_publishers_info_by_topic(topic)}
        # A driver that was killed stays in the graph for a while, beside its successor.
        self._publishers = [
            gid for gid in dict.fromkeys((*self._publishers, *found)) if gid in found
        ]
        usable = [
            found[gid] for gid in self._publishers if wire.carries_frames(found[gid].topic_type)
        ]
        self._problem = ""
        if not usable:
            for info in found.values():
                self._problem = (
                    f"{topic} carries {info.topic_type}, which is no image or sonar type"
                )
            return None
        msgtype = usable[-1].topic_type
        offers = {info.qos_profile.reliability for info in usable if info.topic_type == msgtype}
        return Link(topic, msgtype, offers == {ReliabilityPolicy.RELIABLE})

    def _subscribe(self, link: Link) -> None:
        def take(data: bytes) -> None:
            waiting = chain([data], take_waiting(self._subscription))
            self._on_frames(Arrival.of(content, link.msgtype) for content in waiting)

        reliability = ReliabilityPolicy.RELIABLE if link.reliable else ReliabilityPolicy.BEST_EFFORT
        events = SubscriptionEventCallbacks(
            message_lost=lambda info: self._on_lost(info.total_count_change)
        )
        try:
            self._subscription = self._node.create_subscription(
                message_class(link.msgtype),
                link.topic,
                take,
                QoSProfile(depth=DEPTH, reliability=reliability),
                callback_group=self._thread.group,
                event_callbacks=events,
                raw=True,
            )
        except (SonarError, RuntimeError) as error:
            self._problem = f"cannot subscribe to {link.topic}: {error}"
        else:
            self._link, self.since = link, time.monotonic()
            log.info(f"reading {link.topic}: {link.msgtype}, {reliability.name.lower()}")
