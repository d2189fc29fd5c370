"""The node beside plain rclpy nodes, and what it costs to keep running."""

import time
from collections.abc import Iterator, Sequence
from itertools import count

import cv2

from benchmarks.link import Link, on_loopback
from benchmarks.shared import compared, frames_of
from sonar_perception import Frame, Pipeline
from sonar_perception.evaluation.timing import Timing
from sonar_perception.records import Grey
from sonar_perception.reports.tables import Table

PAUSE = 0.01  # Lets a node finish publishing before the next frame, as at a real frame rate.


def _latencies(links: Sequence[Link], images: Sequence[Grey]) -> list[Timing]:
    """Of each link; and last, of the last link plus the pipeline in this process."""
    pipeline, stamps, own = Pipeline(), count(), []
    for link in links:
        link.connect(images[0])
        link.wait(lambda: False, 0.5)
        link.latencies = []
    for image in images:
        for link in links:
            link.ask(image)
            time.sleep(PAUSE)
        started = time.perf_counter()
        pipeline.process(Frame(image, next(stamps)))
        own.append(time.perf_counter() - started + links[-1].latencies[-1])
    return [*(Timing.of(link.latencies) for link in links), Timing.of(own)]


def tables() -> Iterator[Table]:
    small = [frame.image for frame in frames_of("test")[::2]]
    large = [cv2.resize(image, (1536, 1024)) for image in small]
    with on_loopback(), Link.to("ours") as ours:
        started = time.monotonic()
        ours.connect(small[0])
        rows = [["first result after start, s", round(time.monotonic() - started, 2)]]
        ours.stream(small, 30, 10)
        rows.append(["memory at 320x480, MB", round(ours.process.memory_info().rss / 1e6)])
        with Link.to("echo") as echo:
            with Link.to("eager") as eager:
                mine, plain, _, floor = _latencies([ours, eager, echo], small)
            mine_large, _, floor_large = _latencies([ours, echo], large)
        yield compared(
            "Publish to features received",
            [
                ("320x480, against eager resnet20-96 on one crop", mine, plain),
                ("320x480, against echo plus Pipeline.process", mine, floor),
                ("1536x1024, against echo plus Pipeline.process", mine_large, floor_large),
            ],
        )
        for hertz in (15, 40, 400):
            latencies = ours.stream(large, hertz, 5)
            ours.wait(lambda: False, 1)
            rows.append(
                [f"1536x1024 at {hertz} Hz: answered %", round(20 * len(latencies) / hertz, 1)]
            )
            rows.append(
                [f"1536x1024 at {hertz} Hz: p99 latency, ms", round(Timing.of(latencies).p99, 1)]
            )
        rows.append(["memory at 1536x1024, MB", round(ours.process.memory_info().rss / 1e6)])
        rows.append(["idle, % of a core", ours.process.cpu_percent(10)])
        yield Table("", "The node", ["figure", "value"], rows)
