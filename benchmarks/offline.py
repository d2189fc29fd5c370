"""Reading, classifying and transfer, each beside its plain alternative."""

import tempfile
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
from rosbags.rosbag2 import Reader
from sklearn.svm import SVC

from benchmarks.shared import ROOT, Comparison, command, compared, frames_of, write_bag
from sonar_perception import load_model, open_source
from sonar_perception.datasets import watertank
from sonar_perception.evaluation import few_shot
from sonar_perception.evaluation.timing import Timing, time_sides
from sonar_perception.messages import wire
from sonar_perception.reports.tables import Table
from sonar_perception.reproduce.paper import WATERTANK
from sonar_perception.sonar.decoder import Decoder
from sonar_perception.sonar.frame import Beams, RawFrame
from sonar_perception.training.eager import eager_encoder


def _reading(bag: Path) -> Comparison:
    def plain(_: object) -> None:
        with Reader(bag) as reader:
            links = [link for link in reader.connections if link.msgtype == wire.IMAGE]
            for link, _, content in reader.messages(links):
                wire.typestore().deserialize_cdr(content, link.msgtype)

    times = time_sides({"ours": lambda _: deque(open_source(bag), 0), "rosbags": plain}, [None], 2)
    return "decode 1,000 frames, against rosbags' messages", *times.values()


def _fan() -> Comparison:
    polar = cv2.resize(frames_of("test")[0].image[:300, 100:220], (512, 1024))
    raw = RawFrame(polar, beams=Beams(np.linspace(0.1, 10, 1024), np.linspace(-1.1, 1.1, 512)))
    decoder = Decoder()
    decoder.decode(raw)
    maps = decoder._map._maps
    sides = {"ours": decoder.decode, "remap": lambda _: cv2.remap(polar, *maps, cv2.INTER_LINEAR)}
    return "512x1024 polar to fan, against cv2.remap", *time_sides(sides, [raw], 1).values()


def _cores(bag: Path) -> Iterator[Comparison]:
    """Virtual cores may share a real one, so two separate runs show what the machine allows."""
    seconds = {("0,1",): [], ("0",): [], ("0", "1"): []}
    for runs in [*seconds] * 4:
        started = time.perf_counter()
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda cores: command("classify", bag, cores=cores), runs))
        seconds[runs].append((time.perf_counter() - started) / len(runs))
    both, one, separate = map(Timing.of, seconds.values())
    yield "classify 5,230 frames, two cores against one", both, one
    yield "two separate runs at once, for each, against one", separate, one


def _evaluate(bag: Path) -> Comparison:
    sides = {
        "evaluate": lambda _: command(
            "evaluate", bag, "-o", bag.with_name("report"), "--overwrite"
        ),
        "classify": lambda _: command("classify", bag),
    }
    return "evaluate on 1,000 frames, against classify", *time_sides(sides, [None], 1).values()


def _transfer() -> Iterator[Table]:
    split = watertank.paper_split(watertank.load_crops(ROOT, background=True))
    labels, seconds, gaps = np.array(split.train.labels), np.zeros(2), []
    for name in dict.fromkeys(name for name, _ in WATERTANK):
        model, taps = load_model(name), [tap for owner, tap in WATERTANK if owner == name]
        network = eager_encoder(model.encoder) or (
            lambda crops, m=model: {"pixels": m.embed(crops)}
        )
        started = time.perf_counter()
        curves = few_shot.svm_curves(model, taps, split, draws=1)
        middle = time.perf_counter()
        train, test = (
            [network(p.crops[n : n + 16]) for n in range(0, len(p), 16)] for p in split[:2]
        )
        for tap in taps:
            rows, test_rows = (np.vstack([batch[tap] for batch in part]) for part in (train, test))
            draws = (few_shot.draw_examples(labels, count, 1)[0] for count in few_shot.SAMPLES)
            scores = [
                [SVC(kernel="linear").fit(rows[d], labels[d]).score(test_rows, split.test.labels)]
                for d in draws
            ]
            gaps.append(abs(few_shot.Curve.of(scores).auscc - curves[tap].auscc))
        seconds += (middle - started, time.perf_counter() - middle)
    table = compared(
        "Table III, one draw",
        [("against SVC on eager features", *(Timing.of([s]) for s in seconds))],
    )
    yield table._replace(note=f"AUSCC differs by {100 * max(gaps):.2f} points at most.")


def tables() -> Iterator[Table]:
    frames = frames_of("train")
    with tempfile.TemporaryDirectory() as folder:
        short, long = (
            write_bag(Path(folder, "short"), frames[:1000]),
            write_bag(Path(folder, "long"), frames * 5),
        )
        yield compared("Offline", [_reading(short), _fan(), _evaluate(short), *_cores(long)])
    help_ms = time_sides({"help": command}, ["--help"], 2)["help"].median
    yield Table("", "", ["figure", "ms"], [["--help", round(help_ms)]])
    yield from _transfer()
