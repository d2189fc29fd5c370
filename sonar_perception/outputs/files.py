"""Results as files: CSV, features, a bag or a video. The name's suffix says which."""

import csv
import shutil
import sys
import tempfile
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import TextIO

import cv2
import numpy as np

from sonar_perception.errors import SonarError
from sonar_perception.files import staged
from sonar_perception.frames import wire
from sonar_perception.frames.frame import Frame, stamp_text
from sonar_perception.outputs.bags import writing_bag
from sonar_perception.outputs.messages import feature_rows, result_messages
from sonar_perception.outputs.overlay import letterboxed, overlay
from sonar_perception.perception.detection import Detection
from sonar_perception.perception.pipeline import Pipeline
from sonar_perception.tables import as_text

Sink = Callable[[Frame, Sequence[Detection]], None]

COLUMNS = (
    *("stamp", "x", "y", "width", "height", "label", "score"),
    *("objectness", "track", "x_m", "y_m", "z_m", "file"),
)
CODECS = {".mp4": "mp4v", ".avi": "MJPG"}


def open_sink(
    path: Path | None, pipeline: Pipeline, *, rate: float, overwrite: bool
) -> AbstractContextManager[Sink]:
    """With no path, CSV goes to stdout. A file appears only once it is whole."""
    if path is None:
        return _rows(sys.stdout)
    suffix = path.suffix.lower()
    if suffix == ".csv":
        return _csv_file(path)
    if suffix == ".npz":
        return _arrays(path, pipeline)
    if suffix in CODECS:
        return _video(path, rate)
    if suffix in ("", ".bag", ".mcap"):
        return _bag(path, pipeline, overwrite)
    raise SonarError(f"{path} must end in .csv, .npz, .mp4, .avi or .mcap, or name a bag folder")


@contextmanager
def _rows(file: TextIO) -> Iterator[Sink]:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(COLUMNS)

    def add(frame: Frame, detections: Sequence[Detection]) -> None:
        for found in detections:
            box = [f"{value:g}" for value in found.box]
            scores = [f"{found.score:.6f}", f"{found.objectness:.6f}"]
            place = [f"{value:.4f}" for value in found.position[:3]] if found.position else [""] * 3
            label, name = as_text(found.label), as_text(frame.name)
            writer.writerow(
                [stamp_text(frame.stamp), *box, label, *scores, found.track_id, *place, name]
            )

    yield add


@contextmanager
def _csv_file(path: Path) -> Iterator[Sink]:
    with (
        staged(path) as draft,
        draft.open("w", newline="", encoding="utf-8", errors="replace") as file,
        _rows(file) as add,
    ):
        yield add


@contextmanager
def _arrays(path: Path, pipeline: Pipeline) -> Iterator[Sink]:
    """Features wait on disk and not in memory, because a long dive has gigabytes of them."""
    rows: list[tuple[int, Sequence[float], str, float]] = []

    def add(frame: Frame, detections: Sequence[Detection]) -> None:
        waiting.write(feature_rows(detections, pipeline).tobytes())
        rows.extend((frame.stamp, found.box, found.label, found.score) for found in detections)

    with staged(path) as draft, tempfile.TemporaryFile(dir=draft.parent) as waiting:
        yield add
        stamps, boxes, labels, scores = zip(*rows, strict=True) if rows else ([],) * 4
        with draft.open("wb") as file:
            np.savez(
                file,
                stamps=np.array(stamps, np.int64),
                boxes=np.array(boxes, np.float32).reshape(-1, 4),
                labels=np.array(labels, str),
                scores=np.array(scores, np.float32),
            )
        shape = (len(rows), pipeline.model.encoder.width_of(pipeline.tap))
        with (
            zipfile.ZipFile(draft, "a") as archive,
            archive.open("features.npy", "w", force_zip64=True) as member,
        ):
            header = {"descr": "<f4", "fortran_order": False, "shape": shape}
            np.lib.format.write_array_header_1_0(member, header)
            waiting.seek(0)
            shutil.copyfileobj(waiting, member)


@contextmanager
def _bag(path: Path, pipeline: Pipeline, overwrite: bool) -> Iterator[Sink]:
    def add(frame: Frame, detections: Sequence[Detection]) -> None:
        header = wire.new_header(frame.stamp, frame.frame_id)
        for topic, message in result_messages(header, detections, pipeline):
            write(topic, max(frame.stamp, 0), message)

    with writing_bag(path, overwrite=overwrite) as write:
        yield add


@contextmanager
def _video(path: Path, rate: float) -> Iterator[Sink]:
    """A video has one size, so later frames are fitted into the first one's."""
    writer, size, count = cv2.VideoWriter(), (0, 0), 0

    def add(frame: Frame, detections: Sequence[Detection]) -> None:
        nonlocal size, count
        if not count:
            height, width = (side + side % 2 for side in frame.image.shape)
            size, codec = (width, height), cv2.VideoWriter.fourcc(*CODECS[path.suffix.lower()])
            if not writer.open(str(draft), cv2.CAP_FFMPEG, codec, round(rate, 2), size):
                raise OSError(f"OpenCV cannot write {path}")
        writer.write(letterboxed(overlay(frame.image, detections), *size))
        count += 1

    with staged(path) as draft:
        try:
            yield add
        finally:
            writer.release()
        # OpenCV does not report a failed write.
        if cv2.VideoCapture(str(draft)).get(cv2.CAP_PROP_FRAME_COUNT) < count:
            raise OSError(f"{path} could not be written whole: is the disk full?")
