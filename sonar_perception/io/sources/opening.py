"""One way into every kind of recording."""

import threading
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from os import PathLike

from sonar_perception.errors import SonarError
from sonar_perception.io.sources.finding import find_source
from sonar_perception.io.sources.folder import ImageFiles
from sonar_perception.io.sources.source import NOMINAL_PERIOD, Source
from sonar_perception.log import log
from sonar_perception.settings import SensorSettings
from sonar_perception.sonar.decoder import Decoder
from sonar_perception.sonar.frame import Frame, RawFrame
from sonar_perception.stamps import SECOND, median_period

REASONS_SHOWN = 5
FRAMES_TO_SETTLE = 8  # The decoder learns a stream's layout and levels from its first frames.
FRAMES_FOR_RATE = 30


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
        self._settle()  # First, so that a video need not go back for it.
        return self.decode(self.source.raw_frame(number))

    def decode(self, raw: RawFrame) -> Frame:
        """As `frame`, for one that the caller has read from the source already."""
        self._settle()
        with self.lock:
            return self.decoder.decode(raw)

    def _settle(self) -> None:
        """Show the decoder the first frames, as the node would have seen them."""
        with self.lock:
            if not self._settled:
                raws = islice(self.source.raw_frames(), FRAMES_TO_SETTLE)
                self.decoder.settle(raw for raw in raws if isinstance(raw, RawFrame))
                self._settled = True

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
        if isinstance(self.source, ImageFiles):  # Stills need not be judged in a stream's order.
            self._settle()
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
