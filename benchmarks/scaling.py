"""Each command and API call at its usual size, and at ten times that."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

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
# A child starts with its parent's peak memory, so a small parent does the measuring.
MEASURE = """
import resource, subprocess, sys
line = [sys.executable, "-m", "sonar_perception", *sys.argv[1:]]
subprocess.run(line, check=True, capture_output=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024)
"""


def _seconds(
    call: Callable[..., object], *arguments: object, **options: object
) -> tuple[float, object]:
    started = time.perf_counter()
    result = call(*arguments, **options)
    return round(time.perf_counter() - started, 2), result


def tables() -> Iterator[Table]:
    frames, model = frames_of("train") + frames_of("test"), load_model()
    examples, rows = object_crops(frames).examples * 2, {}
    for factor in (1, 10):
        with tempfile.TemporaryDirectory() as folder:
            write_bag(Path(folder, "bag"), (frames * 2)[:: 10 // factor][: FRAMES * factor])
            for line in COMMANDS:
                seconds, memory = _seconds(
                    subprocess.check_output,
                    [sys.executable, "-c", MEASURE, *line.split()],
                    cwd=folder,
                )
                rows.setdefault(line, []).extend((seconds, int(memory)))
        chosen = examples[:: 10 // factor][: CROPS * factor]
        crops, labels = [e.crop for e in chosen], [e.label for e in chosen]
        for call, arguments in (
            (model.embed, [crops]),
            (model.classify, [crops]),
            (model.teach, [crops, labels]),
        ):
            rows.setdefault(f"model.{call.__name__}", []).extend(
                (_seconds(call, *arguments)[0], None)
            )
    title = f"{FRAMES} frames or {CROPS} crops, and ten times as many"
    yield Table(
        "",
        title,
        ["call", "s", "MB", "10x s", "10x MB"],
        [[name, *row] for name, row in rows.items()],
    )
