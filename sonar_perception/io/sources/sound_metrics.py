"""What ARIS and DIDSON files share: a header, and then frames of one size, each with its own."""

import math
import struct
from pathlib import Path

import numpy as np

from sonar_perception.errors import SonarError
from sonar_perception.io.sources.source import Source
from sonar_perception.records import Grey
from sonar_perception.sonar.frame import check_size

VERTICAL_FOV = math.radians(14)

Layout = dict[str, tuple[str, int]]  # Each field's struct format and offset.


def read_fields(content: bytes, layout: Layout) -> dict[str, float]:
    try:
        return {name: struct.unpack_from(f, content, at)[0] for name, (f, at) in layout.items()}
    except struct.error as error:
        raise SonarError("it holds no frame") from error


class SoundMetricsFile(Source):
    def __init__(
        self, path: Path, file_header: int, frame_header: int, shape: tuple[int, int]
    ) -> None:
        """The headers' sizes are in bytes, and `shape` is samples by beams."""
        super().__init__(path)
        check_size(*shape)
        self.shape, self._file_header, self._frame_header = shape, file_header, frame_header
        self._frame_bytes = frame_header + math.prod(shape)
        # The file header's own count is wrong when a recording was not closed.
        self.count, rest = divmod(max(0, path.stat().st_size - file_header), self._frame_bytes)
        if rest:
            self.note_loss(f"it is cut off in frame {self.count + 1}, which is left out")

    def _read(self, number: int, start: int, size: int) -> bytes:
        with self.path.open("rb") as file:
            file.seek(self._file_header + number * self._frame_bytes + start)
            if len(content := file.read(size)) < size:
                raise SonarError("the file has become shorter")
        return content

    def header(self, number: int) -> bytes:
        return self._read(number, 0, self._frame_header)

    def samples(self, number: int) -> Grey:
        content = self._read(number, self._frame_header, math.prod(self.shape))
        return np.frombuffer(content, np.uint8).reshape(self.shape)
