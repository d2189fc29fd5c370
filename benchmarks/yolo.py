"""A whole frame of ours, beside the network alone of YOLO11n in stock ONNX Runtime.

YOLO11n is under the AGPL, so it is no dependency. YOLO_ONNX names a folder with its two exports:
docs/performance.md says how to make them.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from itertools import count
from pathlib import Path

import cv2
import numpy as np

from benchmarks.shared import compared, frames_of, stock_session
from sonar_perception import Lesson, Model, Pipeline, SensorSettings, load_model
from sonar_perception.evaluation.timing import time_sides
from sonar_perception.records import Box, Grey, LabelledBox
from sonar_perception.reports.tables import Table
from sonar_perception.settings import SurveySettings
from sonar_perception.simulation.echoes import Pose
from sonar_perception.simulation.world import CLASSES, Sonar, Target, World
from sonar_perception.sonar.decoder import Decoder
from sonar_perception.sonar.frame import Beams, RawFrame
from sonar_perception.stamps import SECOND
from sonar_perception.survey.surveyor import Surveyor

SECONDS, LESSONS, STEP = 3, 20, 0.05  # STEP is in metres a frame.
WIDE = Beams((np.arange(512) + 0.5) / 64, np.radians(np.linspace(65, -65, 512)), np.radians(20))

Labelled = tuple[Grey, list[LabelledBox]]


def _wide_fans(seed: int, frames: int, step: float) -> Iterator[Labelled]:
    """A simulated lane with about six objects in view, drawn as 130 degree fans of 1024x512."""
    random, sonar, decoder = np.random.default_rng(seed), Sonar(WIDE), Decoder()
    places = np.arange(2, frames * step + 8, 1.0)
    targets = [
        Target(
            str(random.choice(list(CLASSES))), x, random.uniform(-3, 3), yaw=random.uniform(0, 6)
        )
        for x in places
    ]
    world = World(seed, targets)
    for number in range(frames):
        raw, seen = world.render(sonar, Pose(number * step, 0, 1.2, pitch=0.25), number)
        fan = decoder.decode(raw).image
        margin = (1024 - fan.shape[1]) // 2
        picture = cv2.copyMakeBorder(
            fan, 0, 512 - len(fan), margin, 1024 - fan.shape[1] - margin, 0
        )
        yield picture, [LabelledBox(Box(s.box.x + margin, *s.box[1:]), s.label) for s in seen]


def _ours(model: Model, range_max: float, *, contacts: bool) -> Callable[[Grey], object]:
    """From the driver's pixels to tracks, or on to contacts."""
    decoder, pipeline = Decoder(SensorSettings(range_max=range_max)), Pipeline(model)
    surveyor, numbers = Surveyor(SurveySettings(mount="0,0,0")), count(1)

    def answer(pixels: Grey) -> object:
        number = next(numbers)
        frame = decoder.decode(RawFrame(pixels, number * SECOND // 10))
        if not contacts:
            return pipeline.process(frame)
        surveyor.navigation.add_odometry(
            "map", "base", frame.stamp, (number * STEP, 0, 0, 0, 0, 0, 1)
        )
        frame = surveyor.with_motion(frame)
        surveyor.add(frame, pipeline.process(frame))
        assert surveyor.placed == number, surveyor.problem
        return surveyor

    return answer


def _peer(path: Path) -> Callable[[Grey], object]:
    session = stock_session(path.read_bytes())
    [given] = session.get_inputs()
    feed = {given.name: np.random.default_rng(0).random(given.shape, np.float32)}
    return lambda _: session.run(None, feed)


def _table(
    title: str, peer: Path, lessons: Sequence[Labelled], pictures: Sequence[Grey], range_max: float
) -> Table:
    general, decoder = load_model("general"), Decoder()
    taught = general.teach_frames(
        [Lesson(decoder.decode(RawFrame(image)), boxes) for image, boxes in lessons]
    )
    sides = {
        "general": _ours(general, range_max, contacts=False),
        "default": _ours(load_model(), range_max, contacts=False),
        f"taught from {len(lessons)} frames, with contacts": _ours(
            taught, range_max, contacts=True
        ),
        "peer": _peer(peer),
    }
    times = time_sides(sides, pictures, SECONDS)
    other = times.pop("peer")
    return compared(
        f"{title}, against {peer.stem}", ((name, t, other) for name, t in times.items())
    )


def tables() -> Iterator[Table]:
    if "YOLO_ONNX" not in os.environ:
        yield Table("", "Skipped: YOLO_ONNX names no folder of YOLO11n exports", [], [])
        return
    folder, train = Path(os.environ["YOLO_ONNX"]), frames_of("train")
    lessons = [(frame.image, frame.boxes) for frame in train[:: len(train) // LESSONS][:LESSONS]]
    pictures = [frame.image for frame in frames_of("test")]
    yield _table("Watertank, 320x480", folder / "yolo11n-320x480.onnx", lessons, pictures, 3)
    lessons, pictures = (
        list(_wide_fans(1, LESSONS, 1)),
        [image for image, _ in _wide_fans(2, 200, STEP)],
    )
    yield _table("Simulated, 1024x512", folder / "yolo11n-640x320.onnx", lessons, pictures, 8)
