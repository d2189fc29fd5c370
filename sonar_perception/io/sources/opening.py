"""One way into every kind of recording."""

import glob
import threading
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from os import PathLike
from pathlib import Path

from sonar_perception.errors import SonarError
from sonar_perception.io.listing import IMAGE_SUFFIXES, image_files, natural_key
from sonar_perception.io.sources.aris import ArisFile
from sonar_perception.io.sources.bag import Bag, storage_files
from sonar_perception.io.sources.folder import ImageFiles
from sonar_perception.io.sources.source import NOMINAL_PERIOD, Source
from sonar_perception.io.sources.video import VIDEO_SUFFIXES, Video
from sonar_perception.log import log
from sonar_perception.settings import SensorSettings
from sonar_perception.sonar.decoder import Decoder
from sonar_perception.sonar.frame import Frame, RawFrame
from sonar_perception.stamps import SECOND, median_period

REASONS_SHOWN = 5
FRAMES_TO_SETTLE = 8  # The decoder learns a stream's layout and levels from its first frames.
FRAMES_FOR_RATE = 30


def find_source(
    location: str | PathLike[str], settings: SensorSettings, *, any_topic: bool = False
) -> Source:
    path = Path(location).expanduser()
    if path.name == "metadata.yaml":
        path = path.parent
    if not path.exists():
        matches = map(Path, sorted(glob.glob(str(path)), key=natural_key))  # noqa: PTH207
        if files := [file for file in matches if file.suffix.lower() in IMAGE_SUFFIXES]:
            return ImageFiles(path, files)
        raise SonarError(f"{path} does not exist")
    if storage_files(path):
        return Bag(path, settings.with_preset(), None if any_topic else settings.image_topic)
    suffix = path.suffix.lower()
    if path.is_dir():
        if files := image_files(path):
            return ImageFiles(path, files)
        raise SonarError(f"{path} holds neither a ROS 2 bag's files nor images")
    if suffix == ".aris":
        return ArisFile(path)
    if suffix in VIDEO_SUFFIXES:
        return Video(path)
    if suffix in IMAGE_SUFFIXES:
        return ImageFiles(path, [path])
    raise SonarError(f"{path} is not a bag, an .aris file, a video or an image")


class Recording:
    """The decoded frames of a source, in order or by number. `open_source` makes one.

    Iterating skips the frames that cannot be used, logs why at the end, and raises `SonarError` if
    none could be. `len` counts them too. `frame`, `stamps` and `rate` may be called from any
    thread; iterate on one thread at a time.

    Attributes:
        source: The file or folder. Its `losses` list what is missing from a damaged one.
        decoder: Turns its frames into 8-bit fans.
        refused: How many frames the latest iteration skipped, by reason.

    Example:
        >>> recording = sp.open_source("dive.mcap")
        >>> middle = recording.frame(len(recording) // 2)
        >>> for frame in recording:
        ...     print(frame.stamp, frame.image.shape)
    """

    def __init__(self, source: Source, decoder: Decoder) -> None:
        self.source, self.decoder = source, decoder
        self.refused: Counter[str] = Counter()
        self.lock = threading.Lock()  # The decoder learns from the frames that it sees.
        self._settled = False
        self._stamps: list[int] | None = None

    def __len__(self) -> int:
        return self.source.count

    def __bool__(self) -> bool:
        return True

    def frame(self, number: int) -> Frame:
        """One frame, which does not depend on those that were asked for before.

        Args:
            number: From 0 to `len(recording) - 1`, as `numbered` gives them.

        Raises:
            SonarError: This frame is damaged or cannot be decoded.
            IndexError: There is no such frame.
        """
        if not 0 <= number < len(self):
            raise IndexError(f"there is no frame {number} among {len(self)}")
        with self.lock:
            if not self._settled:
                raws = (raw for raw in self.source.raw_frames() if isinstance(raw, RawFrame))
                self.decoder.settle(islice(raws, FRAMES_TO_SETTLE))
                self._settled = True
            return self.decoder.decode(self.source.raw_frame(number))

    def stamps(self) -> list[int]:
        """Every frame's stamp in nanoseconds, without decoding it; 0 where it is unreadable."""
        if self._stamps is None:
            self._stamps = [self._stamp(number) for number in range(len(self))]
        return self._stamps

    def _stamp(self, number: int) -> int:
        try:
            return self.source.stamp(number)
        except SonarError:
            return 0

    def __iter__(self) -> Iterator[Frame]:
        return (frame for _, frame in self.numbered())

    def numbered(self) -> Iterator[tuple[int, Frame]]:
        """Frames with their places in the source, which skipped frames keep too."""
        usable = 0
        for entry in self.decoded():
            usable += 1
            yield entry
        self.report_refused(usable)

    def decoded(self) -> Iterator[tuple[int, Frame]]:
        """As `numbered`, for a caller that refuses frames too and reports them itself."""
        self.refused.clear()
        for number, raw in enumerate(self.source.raw_frames()):
            try:
                if isinstance(raw, SonarError):
                    raise raw
                with self.lock:
                    frame = self.decoder.decode(raw)
            except SonarError as error:
                self.refuse(error)
            else:
                yield number, frame

    def report_refused(self, usable: int) -> None:
        if not usable:
            reason = next(iter(self.refused), "it holds none")
            raise SonarError(f"{self.source.path} has no usable frame: {reason}")
        for reason, count in self.refused.items():
            log.warning(f"{self.source.path}: skipped {count} of its frames: {reason}")

    def rate(self) -> float:
        """Frames a second, judged by the first few."""
        numbers = range(min(len(self), FRAMES_FOR_RATE))
        stamps = [stamp for stamp in map(self._stamp, numbers) if stamp]
        return SECOND / (median_period(stamps) or NOMINAL_PERIOD)

    def refuse(self, error: SonarError) -> None:
        """Count a frame that could not be used."""
        known = str(error) in self.refused or len(self.refused) < REASONS_SHOWN
        self.refused[str(error) if known else "other faults"] += 1


def open_source(
    location: str | PathLike[str],
    settings: SensorSettings | None = None,
    *,
    need_fan: bool = False,
    any_topic: bool = False,
) -> Recording:
    """Open a recording. Its frames are read when they are asked for, and it is never changed.

    Args:
        location: A ROS 1 or ROS 2 bag; an `.aris`, `.ddf` or `.oculus` file, or raw Oculus pings;
            a video; an image or a folder of images; or a pattern of images or of ROS 1 bags.
        settings: How to read the sonar: a preset, a topic, the range of a plain picture.
        need_fan: Skip a picture that may be polar at once. Otherwise it is given as it is, as a
            crop should be, and a `Pipeline` that would run its detector on it refuses it.
        any_topic: A bag's only image topic serves, whatever `image_topic` says.

    Returns:
        A `Recording`, which yields `Frame`s and gives any of them by number.

    Raises:
        SonarError: The location does not exist or is none of these.

    Example:
        >>> recording = sp.open_source("dive", sp.SensorSettings(sensor="oculus-apl"))
        >>> pipeline = sp.Pipeline(sp.load_model())
        >>> detections = [pipeline.process(frame) for frame in recording]
    """
    settings = settings or SensorSettings()
    return Recording(
        find_source(location, settings, any_topic=any_topic), Decoder(settings, need_fan=need_fan)
    )
