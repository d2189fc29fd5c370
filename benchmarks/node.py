"""The node beside plain rclpy nodes, and what it costs to keep running."""

import signal
import tempfile
import time
from collections.abc import Iterator, Sequence
from itertools import count, pairwise
from pathlib import Path

import cv2

from benchmarks.link import Link, on_loopback
from benchmarks.shared import compared, frames_of
from sonar_perception import Frame, Pipeline, open_source
from sonar_perception.datasets.dataset import LabelledFrame
from sonar_perception.evaluation.simulated_survey import SimulatedSurvey
from sonar_perception.evaluation.timing import Timing
from sonar_perception.io.replay import labelled_messages
from sonar_perception.messages import wire
from sonar_perception.records import Grey
from sonar_perception.reports.tables import Table
from sonar_perception.ros.context import LATCHED
from sonar_perception.settings.topics import CONTACTS_TOPIC, DETECTIONS_TOPIC

PAUSE = 0.01  # Lets a node finish publishing before the next frame, as at a real frame rate.
LESSONS = 50


def _latencies(links: Sequence[Link], images: Sequence[Grey]) -> list[Timing]:
    """Of each link, and then of `Pipeline.process` in this process: back to back, and in turn.

    Between two frames the caches go cold, for a node as for any program that waits for a sonar.
    """
    for link in links:
        link.connect(images[0])
        link.wait(lambda: False, 0.5)
        link.latencies = []
    pipeline, stamps, in_turn = Pipeline(), count(), []
    pipeline.warm_up()

    def seconds_alone(image: Grey) -> float:
        started = time.perf_counter()
        pipeline.process(Frame(image, next(stamps)))
        return time.perf_counter() - started

    for image in images:
        for link in links:
            link.ask(image)
            time.sleep(PAUSE)
        in_turn.append(seconds_alone(image))
        time.sleep(PAUSE)
    pipeline = Pipeline(pipeline.model)
    back_to_back = list(map(seconds_alone, images))
    return list(map(Timing.of, (*(link.latencies for link in links), back_to_back, in_turn)))


def _while_teaching(frames: Sequence[LabelledFrame]) -> list[list[object]]:
    """Frames at 30 Hz through lessons, saves and changes of model, and then Ctrl-C in a lesson."""
    images = [frame.image for frame in frames]
    with Link.to("taught") as node:
        node.connect(images[0])
        node.wait(lambda: False, 1)
        node.answer_times, sent = [], 0
        for number, frame in enumerate(frames[:LESSONS]):
            node.teach(frame)
            sent += 1
            if number % 10 == 0:
                node.save_and_reload()
            while len(node.receipts) < sent:
                node.stream(images, 30, 0.2)
        pause = max(later - earlier for earlier, later in pairwise(node.answer_times))
        peak = node.peak_megabytes()
        node.teach(frames[-1])
        node.wait(lambda: False, 0.05)
        started = time.monotonic()
        node.process.send_signal(signal.SIGINT)
        node.process.wait()
        return [
            [f"{sent} lessons at 30 Hz: longest gap between answers, ms", round(1000 * pause)],
            [f"{sent} lessons at 30 Hz: peak memory, MB", round(peak)],
            ["Ctrl-C during a lesson, s", round(time.monotonic() - started, 2)],
        ]


def _among_contacts(contacts: int) -> Timing:
    """Latency at 30 Hz on a survey that adds contacts, while someone reads them all."""
    survey = SimulatedSurvey(203, objects=12, lanes=1, lane_length=20, rate=10)
    with tempfile.TemporaryDirectory() as folder, Link.to("mapping", contacts) as node:
        survey.record(bag := Path(folder, "bag"))
        recording = open_source(bag)
        node.listen(CONTACTS_TOPIC, wire.DETECTIONS_3D, LATCHED)
        node.add_navigation(recording.source)
        answers, seconds = node.listen(DETECTIONS_TOPIC, wire.DETECTIONS), []
        node.leave_driving_to_player()
        for exchange in node.in_lockstep(labelled_messages(recording, None), answers):
            seconds.append(exchange.seconds)
            node.wait(lambda: False, 1 / 30)
    return Timing.of(seconds)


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
                mine, plain, bare, alone, in_turn = _latencies([ours, eager, echo], small)
            mine_large, bare_large, alone_large, _ = _latencies([ours, echo], large)
        for how, other in (("back to back", alone), ("in turn", in_turn)):
            ratio = round(mine.median / other.median, 2)
            rows.append([f"320x480: latency over Pipeline.process, {how}", ratio])
        yield compared(
            "Publish to features received",
            [
                ("320x480, against eager resnet20-96 on one crop", mine, plain),
                ("320x480, against Pipeline.process alone", mine, alone),
                ("320x480, against the same in turn with the nodes", mine, in_turn),
                ("320x480, against a node that only echoes", mine, bare),
                ("1536x1024, against Pipeline.process alone", mine_large, alone_large),
                ("1536x1024, against a node that only echoes", mine_large, bare_large),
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
        rows += _while_teaching([frame for frame in frames_of("train")[::10] if frame.boxes])
        crowded = ("10,000 contacts, against none", _among_contacts(10_000), _among_contacts(0))
        yield compared("Publish to detections received, on a survey", [crowded])
        yield Table("", "The node", ["figure", "value"], rows)
