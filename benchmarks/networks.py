"""The networks beside stock ONNX Runtime and eager torch."""

from collections.abc import Iterator
from itertools import count

from benchmarks.shared import Comparison, compared, frames_of, stock
from sonar_perception import Frame, Pipeline, load_model
from sonar_perception.datasets.watertank import object_crops
from sonar_perception.evaluation.timing import time_sides
from sonar_perception.reports.tables import Table
from sonar_perception.reproduce.paper import NETWORKS
from sonar_perception.training.eager import eager_encoder

SECONDS = 1.5


def _default_model() -> Iterator[Comparison]:
    frames, model, yardstick = frames_of("test"), load_model(), stock(load_model("resnet20-96"))
    crops, pipeline, stamps = object_crops(frames).crops, Pipeline(model), count()
    sides = {
        "crop, embed": lambda n: model.embed([crops[n]]),
        "crop, classify": lambda n: model.classify([crops[n]]),
        "frame, detect to tracks": lambda n: pipeline.process(Frame(frames[n].image, next(stamps))),
        "yardstick": lambda n: yardstick([crops[n]]),
    }
    times = time_sides(sides, range(len(frames)), 2 * SECONDS)
    other = times.pop("yardstick")
    return ((name, timing, other) for name, timing in times.items())


def tables() -> Iterator[Table]:
    yield compared("The default model, against one crop in stock resnet20-96", _default_model())
    crops, rows = object_crops(frames_of("test")).crops, {"stock": [], "eager": []}
    for network in NETWORKS:
        model = load_model(f"{network}-96")
        for size in (1, 16):
            batches = [crops[start : start + size] for start in range(0, 320, size)]
            sides = {
                "ours": model.embed,
                "stock": stock(model),
                "eager": eager_encoder(model.encoder),
            }
            times = time_sides(sides, batches, SECONDS)
            for other, listed in rows.items():
                listed.append((f"{model.name}, batch {size}", times["ours"], times[other]))
    yield compared("Against the same graph in stock ONNX Runtime", rows["stock"])
    yield compared("Against eager torch", rows["eager"])
