"""The open recordings, and which of a project's recordings each one is."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sonar_perception.errors import SonarError
from sonar_perception.io.sources.folder import ImageFiles
from sonar_perception.io.sources.opening import open_source
from sonar_perception.review.entries import Anchor, FrameKey, SourceNote
from sonar_perception.review.project import Project
from sonar_perception.settings import SensorSettings
from sonar_perception.settings.launching import as_options
from sonar_perception.sonar.frame import Frame

CACHED_FRAMES = 64
ANCHORS, ANCHOR_SEARCH = 3, 200  # How many frames identify a recording, and how many are tried.
SAMPLE_GRID = 10  # An anchor keeps this many rows and columns of raw pixels.
DECODER_TOLERANCE = 4  # Grey levels by which two versions of a JPEG or video decoder may differ.
# These move a picture's content without changing its size.
REARRANGING = ("mirror", "far_first", "beam_major", "beam_spacing", "y_is_port", "range_along")


class Place(NamedTuple):
    """A frame, by the project's number for its recording and its own number from 0."""

    source: int
    number: int


class OpenRecording:
    def __init__(self, path: Path, sensor: SensorSettings) -> None:
        self.recording = open_source(path, sensor, need_fan=True)
        source = self.recording.source
        self.path, self.count = source.path.resolve(), source.count
        self.name = self.path.name
        self.rate = self.recording.rate()
        key = source.name if isinstance(source, ImageFiles) else str
        self.keys: list[str] = [key(number) for number in range(self.count)]
        self.numbers = {key: number for number, key in enumerate(self.keys)}
        anchored = self._anchor_frames()
        self.first = next(iter(anchored.values()))
        given = sensor.with_preset().values()
        anchors = [self.anchor(number) for number in anchored]
        self.note = SourceNote(str(self.path), anchors, self.first.image.shape, given)

    def anchor(self, number: int) -> Anchor:
        raw = self.recording.source.raw_frame(number)
        rows, columns = (np.linspace(0, n - 1, SAMPLE_GRID + 2)[1:-1] for n in raw.pixels.shape[:2])
        samples = np.nan_to_num(raw.pixels[np.ix_(rows.astype(int), columns.astype(int))])
        scale = 1 if raw.pixels.dtype == np.uint8 else 255 / (np.abs(samples).max() or 1)
        levels = np.round(samples.ravel().astype(float) * scale).tolist()
        return Anchor(self.keys[number], raw.stamp if raw.timed else 0, levels)

    def is_noted_in(self, note: SourceNote) -> bool:
        """In its old place, a recording may have lost files. Moved, it must show every anchor."""
        present = [anchor for anchor in note.anchors if anchor.frame in self.numbers]
        shown = sum(map(self._shows, present))
        if note.path == str(self.path):
            return 2 * shown >= len(present)
        return shown == len(note.anchors)

    def check_drawn_as(self, note: SourceNote) -> None:
        """Boxes are in a picture's pixels, so other settings would put them in wrong places."""
        number = self.numbers.get(note.anchors[0].frame)
        resized = False
        if number is not None:
            with suppress(SonarError):
                resized = self.recording.frame(number).image.shape != note.shape
        now = self.note.settings
        if resized or any((now.get(k) or 0) != (note.settings.get(k) or 0) for k in REARRANGING):
            options = shlex.join(as_options(note.settings))
            raise SonarError(
                f"{self.path} was labelled with {options or 'no sensor options'}, and these "
                "options draw it differently: pass the same ones, or another --project"
            )

    def _shows(self, anchor: Anchor) -> bool:
        try:
            own = self.anchor(self.numbers[anchor.frame])
        except SonarError:
            return False
        same_form = own.stamp == anchor.stamp and len(own.samples) == len(anchor.samples)
        return same_form and np.allclose(own.samples, anchor.samples, 0, DECODER_TOLERANCE)

    def _anchor_frames(self) -> dict[int, Frame]:
        """A video's first frames may be blank, so where nothing is timed they are spread out."""
        frames: dict[int, Frame] = {}
        reason, number = "it holds none", 0
        for _ in range(ANCHOR_SEARCH):
            if number >= self.count or len(frames) == ANCHORS:
                break
            try:
                frames[number] = frame = self.recording.frame(number)
                number += 1 if frame.timed else max(1, min(self.count // ANCHORS, ANCHOR_SEARCH))
            except SonarError as error:
                reason, number = str(error), number + 1 + self.count // ANCHOR_SEARCH
        if not frames:
            raise SonarError(f"{self.path} has no usable frame: {reason}")
        return frames


def open_recordings(paths: Sequence[Path], sensor: SensorSettings) -> list[OpenRecording]:
    opened = [OpenRecording(path, sensor) for path in paths]
    names = [one.name for one in opened]
    for turn, one in enumerate(opened, 1):
        if sum(other.path == one.path for other in opened) > 1:
            raise SonarError(f"{one.path} is given twice")
        if names.count(one.name) > 1:
            one.name = f"{turn}-{one.path.parent.name}-{one.name}"
    return opened


class Library:
    """The open recordings, under the project's numbers for them."""

    def __init__(self, opened: Sequence[OpenRecording], project: Project) -> None:
        self.recordings: dict[int, OpenRecording] = {}
        self.warnings: list[str] = []
        self.unreadable: frozenset[Place] = frozenset()  # As far as they have been tried.
        labelled = {source for source, _ in project.snapshot().checked}
        project.register(lambda known: self._identify(opened, known, labelled))
        self.frame = lru_cache(CACHED_FRAMES)(self.read)

    def _identify(
        self, opened: Sequence[OpenRecording], known: Mapping[int, SourceNote], labelled: set[int]
    ) -> dict[int, SourceNote]:
        paths = {str(one.path) for one in opened}
        for one in opened:
            # A note in this very place comes first, and one in another open place is not free.
            free = [key for key in known if known[key].path == str(one.path)]
            free += [key for key in known if known[key].path not in paths]
            fitting = (k for k in free if k not in self.recordings and one.is_noted_in(known[k]))
            key = next(fitting, None) or max([0, *known, *self.recordings]) + 1
            if key in labelled:
                one.check_drawn_as(known[key])
            self.recordings[key] = one
        self.warnings = [
            f"The recording that was labelled as {known[key].path} is not open. "
            "Its labels are kept, but teach nothing and are not exported."
            for key in labelled - self.recordings.keys()
        ]
        return {key: one.note for key, one in self.recordings.items()}

    def __getitem__(self, source: int) -> OpenRecording:
        if source not in self.recordings:
            raise SonarError("that recording is not open: reload the page")
        return self.recordings[source]

    def read(self, place: Place) -> Frame:
        """As `frame`, for long passes that would only flush its cache."""
        self.key(place)
        try:
            return self[place.source].recording.frame(place.number)
        except SonarError:
            self.unreadable |= {place}
            raise

    def key(self, place: Place) -> FrameKey:
        keys = self[place.source].keys
        if not 0 <= place.number < len(keys):
            raise SonarError(f"there is no frame {place.number + 1} among {len(keys)}")
        return place.source, keys[place.number]

    def place(self, key: FrameKey) -> Place | None:
        """None for a frame whose recording is not open, or whose file is gone."""
        source, frame = key
        number = self[source].numbers.get(frame) if source in self.recordings else None
        return None if number is None else Place(source, number)

    def places(self) -> Iterator[Place]:
        for source, one in self.recordings.items():
            yield from (Place(source, number) for number in range(one.count))

    @property
    def count(self) -> int:
        return sum(one.count for one in self.recordings.values())
