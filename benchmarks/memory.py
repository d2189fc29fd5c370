"""Peak memory of `dataset` on 20,000 frames, and of `teach` on the 49,000 crops that it cuts."""

import tempfile
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

from benchmarks.costs import cost_of
from benchmarks.shared import frames_of, write_bag
from sonar_perception.reports.tables import Cell, Table

FRAMES = 20_000
TARGETS_MB = {
    "dataset bag -o set": 250,
    "dataset bag --regions detect -o clusters": 250,
    "teach set -o mine": 500,
}


def tables() -> Iterator[Table]:
    frames = list(islice(cycle(frames_of("train") + frames_of("test")), FRAMES))
    rows: list[list[Cell]] = []
    with tempfile.TemporaryDirectory() as folder:
        write_bag(Path(folder, "bag"), frames)
        for line, target in TARGETS_MB.items():
            rows.append([line, round(cost_of(*line.split(), folder=folder).megabytes), target])
    yield Table("", f"Peak memory on {FRAMES} frames", ["command", "MB", "target"], rows)
