"""Callback groups with a thread each, so that a slow callback holds up only its own group."""

import threading
from collections.abc import Callable, Iterator
from typing import Any

from rclpy.callback_groups import CallbackGroup, MutuallyExclusiveCallbackGroup
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.subscription import Subscription
from rclpy.timer import Timer

from sonar_perception.live.faults import explain
from sonar_perception.log import log


class GroupExecutor(SingleThreadedExecutor):  # type: ignore[misc]
    """Serves one callback group of a node, as rclcpp's `add_callback_group` does.

    rclpy's multi-threaded executor would look at every entity of the node for each frame, and hand
    the frame to another thread.
    """

    def __init__(self, node: Node, group: CallbackGroup) -> None:
        super().__init__()
        self._node, self._group = node, group

    def get_nodes(self) -> list[Node]:
        return [self._node]

    def can_execute(self, entity: Any) -> bool:  # noqa: ANN401
        return entity.callback_group is self._group and bool(super().can_execute(entity))

    def serve(self, seconds: float | None = None) -> None:
        """Wait for one callback and run it. Whatever it raises, the next one gets its turn."""
        try:
            self.spin_once(seconds)
        except Exception as error:
            log.warning(explain(error))


class CallbackThread:
    """Create its entities with `callback_group=thread.group`: before `start`, or in a callback."""

    def __init__(self, node: Node, name: str) -> None:
        self.node, self.group = node, MutuallyExclusiveCallbackGroup()
        self._executor = GroupExecutor(node, self.group)
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)
        self._timers: list[Timer] = []
        self._stopping = False

    def every(self, seconds: float, callback: Callable[[], None]) -> None:
        # Simulated time may stand still, and that is when a user most needs to hear why.
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self._timers.append(self.node.create_timer(seconds, callback, self.group, steady))

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        """Wait for the callback that is running, and destroy the group's entities."""
        self._stopping = True
        self._executor.wake()
        if self._thread.is_alive():
            self._thread.join()
        self._executor.shutdown()
        for timer in self._timers:
            self.node.destroy_timer(timer)
        for subscription in list(self.node.subscriptions):
            if subscription.callback_group is self.group:
                self.node.destroy_subscription(subscription)

    def _run(self) -> None:
        while not self._stopping:
            self._executor.serve()


def take_waiting(subscription: Subscription) -> Iterator[bytes]:
    """Empty a raw subscription's queue. The executor takes a whole round for each message.

    They come one by one, so that a backlog of large frames is never copied whole.
    """
    for _ in range(subscription.qos_profile.depth):
        with subscription.handle:
            taken = subscription.handle.take_message(subscription.msg_type, True)
        if taken is None:
            return
        yield taken[0]
