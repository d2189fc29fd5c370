"""The real command, with levers for the tests.

A lesson waits while the file `hold-add` exists, and the saving of contacts while `hold-save` does.
A frame whose frame_id is "bug" trips a bug.
"""

import time
from pathlib import Path

from sonar_perception.cli.app import main
from sonar_perception.live.journal import Journal
from sonar_perception.pipeline.pipeline import Pipeline
from sonar_perception.survey.surveyor import Surveyor


def holdable(method):
    def held(*arguments):
        while Path(f"hold-{method.__name__}").exists():
            Path(f"held-{method.__name__}").touch()
            time.sleep(0.02)
        return method(*arguments)

    return held


def buggy(process):
    def tripping(pipeline, frame, *arguments):
        return 1 / 0 if frame.frame_id == "bug" else process(pipeline, frame, *arguments)

    return tripping


if __name__ == "__main__":
    Journal.add, Surveyor.save = holdable(Journal.add), holdable(Surveyor.save)
    Pipeline.process = buggy(Pipeline.process)
    main()
