"""Twenty minutes at 30 Hz. Memory must stay flat, and every frame be answered or counted."""

from collections.abc import Iterator

from benchmarks.link import Link, on_loopback
from benchmarks.shared import frames_of
from sonar_perception.evaluation.timing import Timing
from sonar_perception.reports.tables import Table

MINUTES, HERTZ, GROWTH = 20, 30, 1.05


def tables() -> Iterator[Table]:
    images, rows = [frame.image for frame in frames_of("test")], []
    with on_loopback(), Link.to("ours") as node:
        node.connect(images[0])
        before = node.counts()
        for minute in range(1, MINUTES + 1):
            latencies = node.stream(images, HERTZ, 60)
            memory = round(node.process.memory_info().rss / 1e6, 1)
            rows.append(
                [minute, len(latencies), *(round(ms, 1) for ms in Timing.of(latencies)), memory]
            )
        counts = {name: number - before[name] for name, number in node.counts().items()}
    sent = MINUTES * 60 * HERTZ
    yield Table(
        "", "Soak", ["minute", "answered", "ms", "p99", "MB"], rows, f"sent {sent}; {counts}"
    )
    if counts["processed"] + counts["dropped"] != sent or rows[-1][-1] > GROWTH * rows[0][-1]:
        raise SystemExit("the soak failed")
