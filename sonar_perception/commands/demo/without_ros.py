"""The node's engine in this process, where there is no ROS."""

from collections.abc import Iterable, Iterator

from sonar_perception.commands.demo.story import Seen
from sonar_perception.io.replay import Replayed
from sonar_perception.live.engine import Engine
from sonar_perception.live.recent import Arrival
from sonar_perception.messages import wire
from sonar_perception.pipeline.messages import result_messages
from sonar_perception.reports.overlay import overlay
from sonar_perception.settings.topics import DETECTIONS_TOPIC


def _arrival(entry: Replayed) -> Arrival:
    return Arrival(
        wire.serialise(entry.message), entry.message.__msgtype__, wire.stamp_of(entry.message), 0
    )


class InProcess:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def teach(self, entries: Iterable[Replayed]) -> None:
        for entry in entries:
            self._engine.teach(_arrival(entry), entry.boxes or ())

    def watch(self, entries: Iterable[Replayed]) -> Iterator[Seen]:
        for entry in entries:
            header, frame, detections, pipeline, _ = self._engine.answer(_arrival(entry))
            messages = dict(result_messages(header, detections, pipeline))
            yield Seen(messages[DETECTIONS_TOPIC], overlay(frame.image, detections))
