"""Video files."""

from collections.abc import Iterator
from pathlib import Path

import cv2

from sonar_perception.errors import SonarError
from sonar_perception.io.sources.source import NOMINAL_PERIOD, Source
from sonar_perception.sonar.frame import RawFrame, check_size
from sonar_perception.stamps import SECOND

VIDEO_SUFFIXES = {".mp4", ".m4v", ".avi", ".mkv", ".mov", ".webm", ".mpg", ".mpeg", ".wmv"}


class Video(Source):
    kind = "video"

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        capture = self._open()
        self.count = max(0, int(capture.get(cv2.CAP_PROP_FRAME_COUNT)))
        rate = capture.get(cv2.CAP_PROP_FPS)
        self._period = round(SECOND / rate) if rate > 0 else NOMINAL_PERIOD
        sides = (cv2.CAP_PROP_FRAME_HEIGHT, cv2.CAP_PROP_FRAME_WIDTH)
        check_size(*(int(capture.get(side)) for side in sides))

    def _open(self) -> cv2.VideoCapture:
        # An absolute path cannot be taken for a network address.
        capture = cv2.VideoCapture(str(self.path.absolute()), cv2.CAP_FFMPEG)
        if not capture.isOpened():
            raise SonarError(f"{self.path} is no video that OpenCV can read")
        return capture

    def raw_frames(self) -> Iterator[RawFrame | SonarError]:
        capture, number = self._open(), 0
        while (result := capture.read())[0]:
            number += 1
            yield RawFrame(result[1], number * self._period)
        if number < self.count:
            self.note_loss(f"only {number} of its {self.count} frames can be read")
