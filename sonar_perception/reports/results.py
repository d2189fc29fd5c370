"""Results as files: CSV, features, a bag or a video. The name's suffix says which."""

import csv
import math
import shutil
import struct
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
from sonar_perception.io.bags import check_bag_output, is_own_mcap, writing_bag
from sonar_perception.io.csv_files import as_text
from sonar_perception.io.files import staged
from sonar_perception.io.outputs import SIGNATURE, Inputs, check_output
from sonar_perception.messages import wire
from sonar_perception.pipeline.detection import Detection
from sonar_perception.pipeline.messages import feature_rows, result_messages
from sonar_perception.pipeline.pipeline import Pipeline
from sonar_perception.reports.overlay import letterboxed, overlay
from sonar_perception.sonar.frame import Frame
from sonar_perception.stamps import stamp_text

Sink = Callable[[Frame, Sequence[Detection]], None]

COLUMNS = (
    *("stamp", "x", "y", "width", "height", "label", "score"),
    *("objectness", "track", "x_m", "y_m", "z_m", "file"),
    *("range_m", "bearing_deg", "width_m", "length_m"),
)
CODECS = {".mp4": "mp4v", ".avi": "MJPG"}
BAG_SUFFIXES = ("", ".bag", ".mcap")
# A block that players skip, in each container's own form, by which we know our videos.
VIDEO_TRAILERS = {
    ".mp4": struct.pack(">I4s32s", 40, b"free", SIGNATURE.encode()),
    ".avi": struct.pack("<4sI32s", b"JUNK", 32, SIGNATURE.encode()),
}
TRAILER_BYTES = 64


def check_result_name(path: Path) -> None:
    if path.suffix.lower() not in (".csv", ".npz", *CODECS, *BAG_SUFFIXES):
        raise SonarError(
            f"{path} must end in .csv, .npz, .mp4, .avi or .mcap, or name a bag folder"
        )


def check_result_output(path: Path, inputs: Inputs, *, overwrite: bool) -> None:
    check_result_name(path)
    check = check_bag_output if path.suffix.lower() in BAG_SUFFIXES else check_output
    check(path, inputs, overwrite=overwrite)


def is_own_result(path: Path) -> bool:
    if path.suffix.lower() == ".mcap":
        return is_own_mcap(path)
    with path.open("rb") as file:
        start = file.read(256)
        file.seek(max(0, path.stat().st_size - TRAILER_BYTES))
        return start.startswith(",".join(COLUMNS[:9]).encode()) or SIGNATURE.encode() in file.read()


def open_sink(
    path: Path | None, pipeline: Pipeline, *, rate: float
) -> AbstractContextManager[Sink]:
    """For a checked path; with none, CSV goes to stdout. A file appears once it is whole."""
    if path is None:
        return _rows(sys.stdout)
    suffix = path.suffix.lower()
    if suffix == ".csv":
        return _csv_file(path)
    if suffix == ".npz":
        return _arrays(path, pipeline)
    return _video(path, rate) if suffix in CODECS else _bag(path, pipeline)


@contextmanager
def _rows(file: TextIO) -> Iterator[Sink]:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(COLUMNS)

    def add(frame: Frame, detections: Sequence[Detection]) -> None:
        for found in detections:
            box = [f"{value:g}" for value in found.box]
            scores = [f"{found.score:.6f}", f"{found.objectness:.6f}"]
            place, polar = [""] * 3, [""] * 4
            if at := found.position:
                place = [f"{value:.4f}" for value in at[:3]]
                polar = [
                    f"{v:.4f}" for v in (at.range, math.degrees(at.bearing), at.width, at.length)
                ]
            label, name = as_text(found.label), as_text(frame.name)
            writer.writerow(
                [
                    stamp_text(frame.stamp),
                    *box,
                    label,
                    *scores,
                    found.track_id,
                    *place,
                    name,
                    *polar,
                ]
            )

    yield add


@contextmanager
def _csv_file(path: Path) -> Iterator[Sink]:
    with (
        staged(path) as draft,
        draft.open("w", newline="", encoding="utf-8") as file,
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
            archive.comment = SIGNATURE.encode()
            waiting.seek(0)
            shutil.copyfileobj(waiting, member)


@contextmanager
def _bag(path: Path, pipeline: Pipeline) -> Iterator[Sink]:
    def add(frame: Frame, detections: Sequence[Detection]) -> None:
        header = wire.new_header(frame.stamp, frame.frame_id)
        for topic, message in result_messages(header, detections, pipeline):
            write(topic, max(frame.stamp, 0), message)

    with writing_bag(path, overwrite=True) as write:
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
        with draft.open("ab") as file:
            file.write(VIDEO_TRAILERS[path.suffix.lower()])
