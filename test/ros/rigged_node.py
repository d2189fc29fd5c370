"""The real command, with two levers for the tests.

A lesson waits while the file `hold` exists, and a frame whose frame_id is "bug" trips a bug.
"""

import time
from pathlib import Path

from sonar_perception.cli.app import main
from sonar_perception.live.journal import Journal
from sonar_perception.pipeline.pipeline import Pipeline

add, process = Journal.add, Pipeline.process


def held_add(*arguments):
    Path("held").touch()
    while Path("hold").exists():
        time.sleep(0.02)
    return add(*arguments)


def buggy_process(pipeline, frame, *arguments):
    return 1 / 0 if frame.frame_id == "bug" else process(pipeline, frame, *arguments)


if __name__ == "__main__":
    Journal.add, Pipeline.process = held_add, buggy_process
    main()
