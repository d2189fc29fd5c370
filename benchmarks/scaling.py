"""Each command and API call at its usual size, and at ten times that."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.costs import cost_of
from benchmarks.shared import frames_of, write_bag
from sonar_perception import load_model
from sonar_perception.datasets.watertank import object_crops
from sonar_perception.reports.tables import Table

FRAMES, CROPS = 200, 300
COMMANDS = (
    "inspect bag -o sheet.png",
    "pack bag -o packed",
    "classify bag -o out.csv -o out.npz",
    "evaluate bag -o report",
    "dataset bag --regions detect -o clusters",
    "dataset bag -o set",
    "dataset check set -o crops.png",
    "teach set -o mine",
    "teach bag -o boxed",
    "transfer set",
)


def tables() -> Iterator[Table]:
    frames, model = frames_of("train") + frames_of("test"), load_model()
    examples, rows = object_crops(frames).examples * 2, {}
    for factor in (1, 10):
        with tempfile.TemporaryDirectory() as folder:
            write_bag(Path(folder, "bag"), (frames * 2)[:: 10 // factor][: FRAMES * factor])
            for line in COMMANDS:
                seconds, _, memory = cost_of(*line.split(), folder=folder)
                rows.setdefault(line, []).extend((round(seconds, 2), round(memory)))
        chosen = examples[:: 10 // factor][: CROPS * factor]
        crops, labels = [e.crop for e in chosen], [e.label for e in chosen]
        for call, arguments in (
            (model.embed, [crops]),
            (model.classify, [crops]),
            (model.teach, [crops, labels]),
        ):
            started = time.perf_counter()
            call(*arguments)
            seconds = round(time.perf_counter() - started, 2)
            rows.setdefault(f"model.{call.__name__}", []).extend((seconds, None))
    title = f"{FRAMES} frames or {CROPS} crops, and ten times as many"
    yield Table(
        "",
        title,
        ["call", "s", "MB", "10x s", "10x MB"],
        [[name, *row] for name, row in rows.items()],
    )
