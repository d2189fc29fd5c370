"""One way into every kind of recording."""

import glob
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
from sonar_perception.sonar.frame import Frame
from sonar_perception.stamps import SECOND, median_period

REASONS_SHOWN = 5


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
    """The decoded frames of a source. Those that cannot be used are counted and reported."""

    def __init__(self, source: Source, decoder: Decoder) -> None:
        self.source, self.decoder = source, decoder
        self.refused: Counter[str] = Counter()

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
        raws = islice(self.source.raw_frames(), 30)
        stamps = [raw.stamp for raw in raws if not isinstance(raw, SonarError)]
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
    """Open a bag, an `.aris` file, a video, a folder of images or a pattern of image files.

    With `any_topic`, a bag's only image topic serves whatever `image_topic` says.
    """
    settings = settings or SensorSettings()
    return Recording(
        find_source(location, settings, any_topic=any_topic), Decoder(settings, need_fan=need_fan)
    )
