"""The real node in its own process, fed and heard over DDS."""

import tempfile
from collections import deque
from collections.abc import Generator
from itertools import islice

from sonar_perception.commands.demo.story import Seen
from sonar_perception.io.replay import labelled_messages
from sonar_perception.io.sources.opening import Recording
from sonar_perception.messages import wire
from sonar_perception.messages.frames import raw_frame
from sonar_perception.records import Grey
from sonar_perception.ros import private
from sonar_perception.ros.player import Player, open_player
from sonar_perception.settings import PipelineSettings, SensorSettings
from sonar_perception.settings.launching import as_options
from sonar_perception.settings.parsing import changed_values
from sonar_perception.settings.topics import ALERTS_TOPIC, DETECTIONS_TOPIC, OVERLAY_TOPIC
from sonar_perception.survey.messages import DETECTION_3D

LAST_ALERT_SECONDS = 0.5  # The node maps on a thread of its own, a little behind the frames.


def through_node(
    recording: Recording, settings: PipelineSettings, sensor: SensorSettings
) -> Generator[Seen, None, None]:
    private.isolate()
    options = as_options(changed_values(settings) | changed_values(sensor))
    with (
        open_player(sensor) as player,  # It outlasts the node, which would report it missing.
        tempfile.TemporaryDirectory() as state,
        private.running("-m", "sonar_perception", "node", f"--state-folder={state}", *options),
    ):
        answers = player.listen(DETECTIONS_TOPIC, wire.DETECTIONS)
        overlays = player.listen(OVERLAY_TOPIC, wire.IMAGE)
        alerts = player.listen(ALERTS_TOPIC, DETECTION_3D)
        player.add_navigation(recording.source)
        exchanges = player.in_lockstep(labelled_messages(recording, None), answers)
        # Left to end by itself, the player lingers until the node reports that frames stopped.
        for sent, answer, _ in islice(exchanges, len(recording)):
            if answer is not None:
                picture = _overlay(player, overlays, wire.stamp_of(sent.message))
                yield Seen(answer, picture, _taken(alerts))
        player.wait(lambda: False, LAST_ALERT_SECONDS)
        yield Seen(None, None, _taken(alerts))


def _taken(alerts: deque[bytes]) -> list[wire.Message]:
    return [wire.deserialise(alerts.popleft(), DETECTION_3D) for _ in range(len(alerts))]


def _overlay(player: Player, overlays: deque[bytes], stamp: int) -> Grey | None:
    if not player.wait_for(overlays, stamp):
        return None
    message = wire.deserialise(overlays[-1], wire.IMAGE)
    overlays.clear()
    return raw_frame(message, SensorSettings()).pixels
