"""Publishing a bag's navigation beside its frames, under the names that it was recorded with."""

from itertools import chain

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile

from sonar_perception.errors import SonarError
from sonar_perception.io.sources.bag import Bag
from sonar_perception.messages import wire
from sonar_perception.ros.context import message_class
from sonar_perception.ros.navigation_input import DEPTH
from sonar_perception.settings.survey import SurveySettings
from sonar_perception.survey.topics import NAVIGATION_TYPES, RANGE, choose_topics, is_static

STATIC_QOS = QoSProfile(depth=DEPTH, durability=DurabilityPolicy.TRANSIENT_LOCAL)
NO_VARIANCE = bytes(4)  # The field that Range ends with since Iron. Humble ignores it.


class NavigationPlayer:
    """Every navigation topic is published, and the node chooses among them as it would live."""

    def __init__(self, node: Node, bag: Bag) -> None:
        self._bag = bag
        kinds = {topic: kind for topic, kind in bag.topics.items() if kind in NAVIGATION_TYPES}
        self.publishers = {
            topic: node.create_publisher(
                message_class(wire.current_name(kind)),
                f"/{topic.lstrip('/')}",
                STATIC_QOS if is_static(topic) else DEPTH,
            )
            for topic, kind in kinds.items()
        }
        self._usually_read = choose_topics(kinds.items(), SurveySettings()).topics
        # A static transform holds from the start, whenever it was recorded.
        static = bag.read_together([topic for topic in kinds if is_static(topic)])
        moving = bag.read_together([topic for topic in kinds if not is_static(topic)])
        self._messages = chain(((0, topic, message) for _, topic, message in static), moving)
        self._next = next(self._messages, None)

    def is_heard(self) -> bool:
        return all(self.publishers[topic].get_subscription_count() for topic in self._usually_read)

    def send_until(self, time: float) -> None:
        """Publish all that was recorded up to this time."""
        while self._next and self._next[0] <= time:
            _, topic, message = self._next
            if isinstance(message, SonarError):
                self._bag.note_loss(f"skipped messages on {topic}: {message}")
            else:
                ending = NO_VARIANCE if message.__msgtype__ == RANGE else b""
                self.publishers[topic].publish(wire.serialise(message) + ending)
            self._next = next(self._messages, None)
