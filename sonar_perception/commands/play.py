"""The `play` command's node, which takes the same sensor parameters as the node that it feeds."""

from contextlib import suppress
from pathlib import Path

from sonar_perception.errors import SonarError
from sonar_perception.io.labels.lookup import annotations_if_any
from sonar_perception.io.replay import labelled_messages
from sonar_perception.io.sources.opening import open_source
from sonar_perception.messages import wire
from sonar_perception.ros.player import open_player
from sonar_perception.settings import SensorSettings
from sonar_perception.settings.topics import DETECTIONS_TOPIC


def play_source(
    source: Path,
    sensor: SensorSettings,
    boxes: str | None,
    *,
    rate: float | None,
    speed: float | None,
    lockstep: bool,
    clock: bool,
    navigation: bool,
) -> str:
    """Play to the end or until Ctrl-C, and return a line about it."""
    if bool(rate) + bool(speed) + lockstep > 1:
        raise SonarError("--rate, --speed and --lockstep each set the pace: give one of them")
    sent = unanswered = 0
    with suppress(KeyboardInterrupt), open_player(sensor, clock=clock) as player:
        recording = open_source(source, player.sensor, any_topic=True)
        entries = labelled_messages(recording, annotations_if_any(recording.source, boxes))
        if navigation:
            player.add_navigation(recording.source)
        if lockstep:
            for exchange in player.in_lockstep(
                entries, player.listen(DETECTIONS_TOPIC, wire.DETECTIONS)
            ):
                sent, unanswered = sent + 1, unanswered + (exchange.answer is None)
        else:
            for _ in player.at_rate(entries, speed or 1, rate):
                sent += 1
    return f"played {sent} frames" + f", {unanswered} unanswered" * lockstep
