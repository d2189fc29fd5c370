"""Opening RViz in the frame that the results come in, which no layout file can know."""

import os
import shutil
import sys

from sonar_perception.errors import SonarError
from sonar_perception.log import log
from sonar_perception.messages import wire
from sonar_perception.paths import shipped
from sonar_perception.ros.player import NODE_SECONDS, open_player
from sonar_perception.settings import SensorSettings
from sonar_perception.settings.topics import DETECTIONS_TOPIC


def _sonar_frame() -> str | None:
    with open_player(SensorSettings()) as player:
        answers = player.listen(DETECTIONS_TOPIC, wire.DETECTIONS)
        log.info("RViz opens once the node has answered a frame")
        if not player.wait(lambda: answers, NODE_SECONDS):
            log.warning("no frame was answered: set RViz's Fixed Frame to the sonar's frame_id")
            return None
        return str(wire.deserialise(answers[0], wire.DETECTIONS).header.frame_id)


def open_rviz(fixed_frame: str | None) -> None:
    """Become RViz, with this process's ROS arguments."""
    if not (program := shutil.which("rviz2")):
        raise SonarError("rviz2 is not on the PATH: install it, and source your ROS install")
    line = [program, "-d", str(shipped("config") / "sonar.rviz")]
    if frame := fixed_frame or _sonar_frame():
        line += ["-f", frame]
    if "--ros-args" in sys.argv:
        line += sys.argv[sys.argv.index("--ros-args") :]
    os.execv(program, line)
