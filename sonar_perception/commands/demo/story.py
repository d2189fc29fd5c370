"""The demo's steps, whichever way the frames are answered."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple, Protocol

from sonar_perception.errors import SonarError
from sonar_perception.io.bags import writing_bag
from sonar_perception.io.labels.lookup import find_annotations
from sonar_perception.io.replay import Replayed, labelled_messages
from sonar_perception.io.sources.opening import open_source
from sonar_perception.messages import wire
from sonar_perception.messages.boxes import boxes_message
from sonar_perception.messages.frames import frame_message
from sonar_perception.records import Grey
from sonar_perception.reports.overlay import write_text
from sonar_perception.reports.pictures import save_picture
from sonar_perception.settings import SensorSettings
from sonar_perception.settings.topics import DEFAULT_IMAGE_TOPIC, REGIONS_TOPIC
from sonar_perception.simulation.scene import CLASSES, simulate_dive
from sonar_perception.stamps import SECOND, stamp_text

LESSONS, LESSON_GAP, DIVE_FRAMES = 10, 15, 60
DIVE_GAP = 60 * SECOND
FRAMES_A_LINE = 10


class Seen(NamedTuple):
    detections: wire.Message
    overlay: Grey | None


class Perceiver(Protocol):
    def teach(self, entries: Iterable[Replayed]) -> None: ...
    def watch(self, entries: Iterable[Replayed]) -> Iterator[Seen]: ...


def _record(path: Path, seed: int, frames: int, gap: int) -> Iterator[Replayed]:
    with writing_bag(path, overwrite=True) as write:
        for raw, boxes in list(simulate_dive(seed, frames * gap))[::gap]:
            stamp = raw.stamp + (seed - 1) * DIVE_GAP
            message = frame_message(raw._replace(stamp=stamp))
            write(REGIONS_TOPIC, stamp, boxes_message(message.header, boxes))
            write(DEFAULT_IMAGE_TOPIC, stamp, message)
    recording = open_source(path)
    return labelled_messages(recording, find_annotations(recording.source, None))


def _line(message: wire.Message) -> str:
    parts = []
    for detection in message.detections:
        best, place = detection.results[0].hypothesis, detection.results[0].pose.pose
        text = f"{best.class_id} {best.score:.2f}"
        if place.orientation.w:
            text += f" at ({place.position.x:.1f}, {place.position.y:+.1f}) m"
        parts.append(f"#{detection.id} {text}" if detection.id else text)
    return f"{stamp_text(wire.stamp_of(message))[:-7]} s  {', '.join(parts) or 'nothing'}"


def tell(perceiver: Perceiver, folder: Path, source: Path | None, sensor: SensorSettings) -> None:
    """Print what arrives, and save the frame with the most in it."""
    if source:
        entries = labelled_messages(open_source(source, sensor), None)
    else:
        print(
            f"Teaching {', '.join(CLASSES)} from {LESSONS} frames of a simulated dive...",
            flush=True,
        )
        perceiver.teach(_record(folder / "simulated-lessons", 1, LESSONS, LESSON_GAP))
        print("Detecting and tracking on another simulated dive:", flush=True)
        entries = _record(folder / "simulated-dive", 2, DIVE_FRAMES, 1)
    best, picture, count = -1.0, None, 0
    for count, (message, overlay) in enumerate(perceiver.watch(entries), 1):
        if count % FRAMES_A_LINE == 1:
            print(_line(message), flush=True)
        worth = sum(detection.results[0].hypothesis.score for detection in message.detections)
        if overlay is not None and worth > best:
            best, picture = worth, overlay.copy()
    if picture is None:
        raise SonarError("no frame was answered: see the messages above")
    if not source:
        write_text(picture, "simulated", 0, len(picture))
    save_picture(folder / "demo.png", picture)
    print(f"{count} frames answered. Picture: {folder / 'demo.png'}")
