"""The real node in its own process, fed and heard over DDS."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from sonar_perception.commands.demo.story import Seen
from sonar_perception.errors import SonarError
from sonar_perception.io.replay import Replayed
from sonar_perception.messages import wire
from sonar_perception.messages.boxes import boxes_message
from sonar_perception.messages.frames import raw_frame
from sonar_perception.records import Grey
from sonar_perception.ros import private
from sonar_perception.ros.context import LATCHED, message_class
from sonar_perception.ros.player import Player, open_player
from sonar_perception.settings import PipelineSettings, SensorSettings
from sonar_perception.settings.topics import (
    DETECTIONS_TOPIC,
    INFO_TOPIC,
    OVERLAY_TOPIC,
    TEACH_TOPIC,
)

LESSON_SECONDS = 20


class ThroughNode:
    def __init__(self, player: Player) -> None:
        self._player = player
        self._answers = player.listen(DETECTIONS_TOPIC, wire.DETECTIONS)
        self._overlays = player.listen(OVERLAY_TOPIC, wire.IMAGE)
        self._infos = player.listen(INFO_TOPIC, wire.VISION_INFO, LATCHED)
        self._lessons = player.node.create_publisher(
            message_class(wire.DETECTIONS), TEACH_TOPIC, 10
        )

    def teach(self, entries: Iterable[Replayed]) -> None:
        for sent, _, _ in self._player.in_lockstep(entries, self._answers):
            self._infos.clear()
            self._lessons.publish(
                wire.serialise(boxes_message(sent.message.header, sent.boxes or ()))
            )
            # The node describes its model again once it has learned.
            if not self._player.wait(lambda: self._infos, LESSON_SECONDS):
                raise SonarError("the node did not take the lesson: see its log")

    def watch(self, entries: Iterable[Replayed]) -> Iterator[Seen]:
        for sent, answer, _ in self._player.in_lockstep(entries, self._answers):
            if answer is not None:
                yield Seen(answer, self._overlay(wire.stamp_of(sent.message)))

    def _overlay(self, stamp: int) -> Grey | None:
        if not self._player.wait_for(self._overlays, stamp):
            return None
        return raw_frame(
            wire.deserialise(self._overlays.pop(), wire.IMAGE), SensorSettings()
        ).pixels


@contextmanager
def running_node(
    settings: PipelineSettings, sensor: SensorSettings, state: Path
) -> Iterator[ThroughNode]:
    private.isolate()
    given = {
        name: value for name, value in (vars(settings) | vars(sensor)).items() if value is not None
    }
    options = [f"--state-folder={state}"]
    for name, value in given.items():
        option = name.replace("_", "-")
        options.append(
            f"--{'no-' * (not value)}{option}" if isinstance(value, bool) else f"--{option}={value}"
        )
    with private.running("-m", "sonar_perception", "node", *options), open_player(sensor) as player:
        yield ThroughNode(player)
