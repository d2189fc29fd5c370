"""The `play` command's node, which takes the same sensor parameters as the node that it feeds."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import rclpy

from sonar_perception.frames import wire
from sonar_perception.labels.lookup import find_annotations, has_boxes
from sonar_perception.labels.replay import labelled_messages
from sonar_perception.ros import parameters
from sonar_perception.ros.context import ros_running
from sonar_perception.ros.player import Player
from sonar_perception.settings import DETECTIONS_TOPIC, SensorSettings, pick
from sonar_perception.sources.opening import open_source


@contextmanager
def open_player(sensor: SensorSettings, *, clock: bool = False) -> Iterator[Player]:
    with ros_running():
        node = rclpy.create_node("sonar_player")
        try:
            parameters.declare(node, sensor)
            yield Player(node, pick(SensorSettings, parameters.values(node)), clock=clock)
        finally:
            node.destroy_node()


def play_source(
    source: Path,
    sensor: SensorSettings,
    boxes: str | None,
    *,
    rate: float | None,
    speed: float,
    lockstep: bool,
    clock: bool,
) -> str:
    """Play to the end or until Ctrl-C, and return a line about it."""
    sent = unanswered = 0
    with suppress(KeyboardInterrupt), open_player(sensor, clock=clock) as player:
        recording = open_source(source, player.sensor, any_topic=True)
        labelled = has_boxes(recording.source, boxes)
        entries = labelled_messages(
            recording, find_annotations(recording.source, boxes) if labelled else None
        )
        if lockstep:
            for exchange in player.in_lockstep(
                entries, player.listen(DETECTIONS_TOPIC, wire.DETECTIONS)
            ):
                sent, unanswered = sent + 1, unanswered + (exchange.answer is None)
        else:
            for _ in player.at_rate(entries, speed, rate):
                sent += 1
    return f"played {sent} frames" + f", {unanswered} unanswered" * lockstep
