"""Video files.

OpenCV seeks by frame rate, and so lands beside the frame in a video that dropped some. Each decoded
frame is therefore identified by its presentation time, which a pass over the packets lists.
"""

import threading
from pathlib import Path

import cv2

from sonar_perception.errors import SonarError
from sonar_perception.io.files import require_utf8_name
from sonar_perception.io.sources.source import NOMINAL_PERIOD, Source
from sonar_perception.sonar.frame import RawFrame, check_size
from sonar_perception.stamps import SECOND

VIDEO_SUFFIXES = {".mp4", ".m4v", ".avi", ".mkv", ".mov", ".webm", ".mpg", ".mpeg", ".wmv"}
UNDECODED = (cv2.CAP_PROP_FORMAT, -1)  # Makes OpenCV give packets.
SEEK_COST = 16  # In frames: OpenCV decodes at least as many for each seek.
FRAMES_COMPARED = 3  # With their packets, before the packets' times are trusted.


def _times(capture: cv2.VideoCapture, limit: float = float("inf")) -> list[float]:
    """In milliseconds."""
    times: list[float] = []
    while len(times) < limit and capture.grab():
        times.append(capture.get(cv2.CAP_PROP_POS_MSEC))
    return times


class Video(Source):
    kind = "video"

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        require_utf8_name(path)
        self._lock = threading.Lock()
        self._capture = capture = self._open()
        rate = capture.get(cv2.CAP_PROP_FPS)
        self._period = round(SECOND / rate) if rate > 0 else NOMINAL_PERIOD
        sides = (cv2.CAP_PROP_FRAME_HEIGHT, cv2.CAP_PROP_FRAME_WIDTH)
        check_size(*(int(capture.get(side)) for side in sides))
        self._times = times = sorted(_times(self._open(*UNDECODED)))
        self.count = len(times)
        first = _times(capture, FRAMES_COMPARED)
        self._position = len(first) - 1  # The number of the frame that was decoded last.
        self._numbers = {time: number for number, time in enumerate(times)}
        if len(self._numbers) < self.count or first != times[:FRAMES_COMPARED]:
            self._numbers = {}  # As in MPEG program streams. Frames are then counted.
        # Some containers estimate their count from their length, which includes dropped frames.
        declared = int(capture.get(cv2.CAP_PROP_FRAME_COUNT))
        if declared > max(self.count, round(max(times, default=0) / 1000 * rate) + 1):
            self.note_loss(f"only {self.count} of its {declared} frames can be read")

    def _open(self, *options: int) -> cv2.VideoCapture:
        # An absolute path cannot be taken for a network address.
        capture = cv2.VideoCapture(str(self.path.absolute()), cv2.CAP_FFMPEG, options)
        if not capture.isOpened():
            raise SonarError(f"{self.path} is no video that OpenCV can read")
        return capture

    def stamp(self, number: int) -> int:
        return (number + 1) * self._period

    def raw_frame(self, number: int) -> RawFrame:
        with self._lock:
            is_far = self._numbers and number > self._position + SEEK_COST
            if number <= self._position or is_far:
                self._go_before(number)
            while self._position < number and self._capture.grab():
                self._position = self._grabbed_number(self._position + 1)
            decoded, pixels = (
                self._capture.retrieve() if self._position == number else (False, None)
            )
        if not decoded or pixels is None:
            raise SonarError("the video is damaged there")
        return RawFrame(pixels, self.stamp(number))

    def _grabbed_number(self, default: int) -> int:
        return self._numbers.get(self._capture.get(cv2.CAP_PROP_POS_MSEC), default)

    def _go_before(self, number: int) -> None:
        """Decode a frame up to `number`, each try further back, and at worst start again."""
        target, step = number, SEEK_COST
        while self._numbers and target > 0:
            self._capture.set(cv2.CAP_PROP_POS_MSEC, self._times[target])
            if self._capture.grab() and 0 < (landed := self._grabbed_number(0)) <= number:
                self._position = landed
                return
            target, step = target - step, 2 * step
        self._capture, self._position = self._open(), -1
