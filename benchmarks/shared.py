"""Real inputs, yardsticks, and the table that compares two timings."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path

import numpy as np
import onnxruntime

from sonar_perception import Model
from sonar_perception.datasets import watertank
from sonar_perception.datasets.dataset import LabelledFrame
from sonar_perception.datasets.frames import without
from sonar_perception.datasets.public import marine_debris_root
from sonar_perception.evaluation.timing import Timing
from sonar_perception.io.bags import writing_bag
from sonar_perception.messages.boxes import boxes_message
from sonar_perception.messages.frames import frame_message
from sonar_perception.models.onnx.graphs import read_graph
from sonar_perception.records import Grey
from sonar_perception.reports.tables import Table
from sonar_perception.sonar.crops import resize
from sonar_perception.sonar.frame import RawFrame

DATA = Path(os.environ["SONAR_DATA"]) if "SONAR_DATA" in os.environ else None
ROOT = marine_debris_root(DATA)

Comparison = tuple[str, Timing, Timing]  # What is timed, ours, and the alternative.


@cache
def frames_of(part: str) -> list[LabelledFrame]:
    return without(watertank.load_frames(ROOT, part), [watertank.WALL])


def write_bag(path: Path, frames: Sequence[LabelledFrame]) -> Path:
    with writing_bag(path, overwrite=False) as write:
        for number, frame in enumerate(frames, 1):
            message = frame_message(RawFrame(frame.image, number * 10**8))
            write("/sonar/regions", number * 10**8, boxes_message(message.header, frame.boxes))
            write("/sonar/image", number * 10**8, message)
    return path


def stock_session(graph: bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(graph, options)


def stock(model: Model) -> Callable[[Sequence[Grey]], object]:
    """The model's whole graph in float32, in ONNX Runtime as it comes, on one thread."""
    session = stock_session(read_graph(model.encoder.graph).serialise())
    size = model.encoder.card.size
    return lambda crops: session.run(None, {"crops": resize(crops, size).astype(np.float32)})


def command(*arguments: object, cores: str | None = None) -> None:
    line = [*(["taskset", "-c", cores] if cores else []), sys.executable, "-m", "sonar_perception"]
    subprocess.run([*line, *map(str, arguments)], check=True, capture_output=True)


def compared(title: str, comparisons: Iterable[Comparison]) -> Table:
    rows = [
        [name, *(round(ms, 3) for ms in (*ours, *other)), round(other.median / ours.median, 2)]
        for name, ours, other in comparisons
    ]
    return Table("", title, ["path", "ours ms", "p99", "other ms", "p99", "speed-up"], rows)
