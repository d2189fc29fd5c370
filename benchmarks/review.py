"""The review page's speed, and how good "more like this" is.

python -m benchmarks.review [train | test] [MODEL]     only the search's precision
"""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from http.client import HTTPConnection
from itertools import islice
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
from numpy.typing import NDArray

from benchmarks.shared import frames_of
from sonar_perception import load_model
from sonar_perception.io.bags import writing_bag
from sonar_perception.messages.frames import frame_message
from sonar_perception.models.catalogue import TEACHING_BASE
from sonar_perception.models.embeddings import normalise
from sonar_perception.records import Box
from sonar_perception.reports.tables import Table
from sonar_perception.review.editing import Sighting
from sonar_perception.review.scanner import Indexed
from sonar_perception.review.searching import MATCHES, more_like
from sonar_perception.review.similar import Index, descriptors, symmetric_embeddings
from sonar_perception.review.workbench import Setup, Workbench
from sonar_perception.simulation.scene import simulate_dive
from sonar_perception.sonar.crops import cut

BAG_FRAMES, DISTINCT_FRAMES, SEARCHED_BOXES = 20_000, 400, 100_000
TOP, MARKED = 10, 5
SEARCHES = (
    "plain cosine",
    "ours",
    f"after up to five marks among the first {MATCHES}",
    "after five marks, however far down",
)


def precision(part: str, model_name: str) -> Table:
    """Each box asks, among all boxes, and only answers from other scenes count.

    Then the first five right answers are marked, and the search is repeated without
    them. As on the page, the wrong answers before the last mark count as another kind.
    """
    model = load_model(model_name)
    rows = [(frame, box, label) for frame in frames_of(part) for box, label in frame.boxes]
    crops = [cut(frame.image, box) for frame, box, _ in rows]
    plain = normalise(model.embed(crops))
    described = descriptors(symmetric_embeddings(model, crops), [box[2:] for _, box, _ in rows])
    labels = np.array([label for _, _, label in rows])
    scenes = np.array([frame.scene for frame, _, _ in rows])
    index = Index()
    index.add(described)

    def first(count: int, ranked: Iterable[int], allowed: NDArray[np.bool_]) -> NDArray[np.intp]:
        return np.fromiter(islice((row for row in ranked if allowed[row]), count), np.intp)

    def after_marks(query: int, read: NDArray[np.intp]) -> NDArray[np.intp]:
        right = labels[read] == labels[query]
        marked, passed = read[right][:MARKED], ~right & (right.cumsum() < min(MARKED, right.sum()))
        allowed = scenes != scenes[query]
        allowed[marked] = False
        return first(
            TOP, index.ranked(described[[query, *marked]], described[read[passed]]), allowed
        )

    results: dict[str, list[tuple[str, float]]] = {name: [] for name in SEARCHES}
    for query, label in enumerate(labels):
        elsewhere, right = scenes != scenes[query], labels == label
        if (right & elsewhere).sum() < TOP + MARKED:  # No search could fill its top ten.
            continue
        by_cosine = first(TOP, np.argsort(-plain @ plain[query]), elsewhere)
        ours = first(len(labels), index.ranked(described[[query]]), elsewhere)
        tops = by_cosine, ours[:TOP], after_marks(query, ours[:MATCHES]), after_marks(query, ours)
        for scores, top in zip(results.values(), tops, strict=True):
            scores.append((label, right[top].mean()))
    table = []
    for name, scores in results.items():
        classes, values = map(np.array, zip(*scores, strict=True))
        by_class = np.mean([values[classes == label].mean() for label in np.unique(classes)])
        table.append([name, len(values), round(values.mean(), 3), round(by_class, 3)])
    title = f"Right class in the top ten, across Watertank's {part} scenes, with {model.name}"
    return Table("", title, ["search", "queries", "mean", "mean of classes"], table)


def milliseconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - start)


def row(name: str, target: int, times: list[float]) -> list[object]:
    return [name, round(float(np.median(times))), round(max(times)), target]


def served_times(bag: Path, truth: list, project: Path) -> Iterator[list[object]]:
    """Through the real command and HTTP, while it scans the bag in the background."""
    line = [sys.executable, "-m", "sonar_perception", "review", bag, "--no-browser"]
    start = time.perf_counter()
    with subprocess.Popen([*line, "--project", project], stdout=subprocess.PIPE) as server:
        try:
            url = urlsplit(server.stdout.readline().decode().strip())
            connection = HTTPConnection(url.netloc)

            def ask(path: str, body: object = None) -> bytes:
                method, content = ("POST", json.dumps(body)) if body else ("GET", None)
                connection.request(method, f"{url.path}api/{path}", content)
                response = connection.getresponse()
                answer = response.read()
                assert response.status == 200, answer
                return answer

            def show(number: int) -> None:
                for part in ("", "/picture", "/proposals"):
                    ask(f"frames/1/{number}{part}")

            def teach(number: int) -> None:
                where = {"source": 1, "frame": str(number)}
                entries = [{"type": "complete"}] + [
                    {"type": "label", "id": f"{number}/{n}", "origin": "drawn", "name": name}
                    | {"box": list(map(float, box))}
                    for n, (box, name) in enumerate(truth[number])
                ]
                changes = [{"before": None, "after": entry | where} for entry in entries]
                ask("edit", {"title": "", "changes": changes})
                while json.loads(ask("status"))["model"]["teaching"]:
                    time.sleep(0.05)
                show(number + 1)

            ask("status")
            show(0)
            yield row("start to the first frame", 3000, [1000 * (time.perf_counter() - start)])
            numbers = np.random.default_rng(0).integers(BAG_FRAMES, size=100)
            times = [milliseconds(lambda n=n: show(n)) for n in numbers]
            yield row("any frame, with its proposals", 150, times)
            numbers = range(0, DISTINCT_FRAMES, DISTINCT_FRAMES // 20)
            times = [milliseconds(lambda n=n: teach(n)) for n in numbers]
            yield row("each of 20 labelled frames to new proposals", 2000, times)
        finally:
            server.terminate()


def search_time(bag: Path, truth: list, project: Path) -> list[object]:
    """The index is filled with noisy copies of real descriptors, twenty to a track."""
    bench, random = Workbench(Setup([bag], project)), np.random.default_rng(0)
    scanner = bench.scanner
    seen = [Sighting(1, n, Box(*box)) for n in range(0, DISTINCT_FRAMES, 4) for box, _ in truth[n]]
    real = np.vstack([scanner.describe(sighting) for sighting in seen])
    for track in range(SEARCHED_BOXES // 20):
        noise = random.normal(0, 0.005, (20, real.shape[1]))
        scanner.index.add((real[track % len(real)] + noise).astype(np.float32))
        scanner.indexed += [Indexed(seen[track % len(seen)], track)] * 20
    snapshot = bench.project.snapshot()
    times = [
        milliseconds(lambda one=one: more_like([one], [], scanner, bench.library, snapshot))
        for one in seen[:30]
    ]
    return row(f"search {SEARCHED_BOXES:,} boxes", 200, times)


def speed() -> Table:
    raws, truth = zip(*simulate_dive(3, DISTINCT_FRAMES), strict=True)
    with tempfile.TemporaryDirectory() as scratch:
        bag = Path(scratch, "dive")
        with writing_bag(bag, overwrite=False) as write:
            for number in range(BAG_FRAMES):
                raw = raws[number % len(raws)]._replace(stamp=(number + 1) * 10**8)
                write("/sonar/image", raw.stamp, frame_message(raw))
        rows = [*served_times(bag, truth, Path(scratch, "served"))]
        rows.append(search_time(bag, truth, Path(scratch, "searched")))
    title = f"Review, on a simulated bag of {BAG_FRAMES:,} frames"
    return Table("", title, ["step", "median ms", "worst ms", "target ms"], rows)


def tables() -> Iterator[Table]:
    yield speed()
    yield precision("test", TEACHING_BASE)


if __name__ == "__main__":
    part, name = [*sys.argv[1:], TEACHING_BASE][:2] if sys.argv[1:] else ("train", TEACHING_BASE)
    print(precision(part, name).text())
