"""Image files as a recording."""

import os
from collections.abc import Iterator
from pathlib import Path

from sonar_perception.errors import SonarError, blamed_on
from sonar_perception.io.sources.source import NOMINAL_PERIOD, Source
from sonar_perception.sonar.frame import RawFrame
from sonar_perception.sonar.pictures import decode_picture


class ImageFiles(Source):
    kind = "images"

    def __init__(self, path: Path, files: list[Path]) -> None:
        super().__init__(path)
        self.files, self.count = files, len(files)
        self._root = os.path.commonpath([file.absolute().parent for file in files])

    def raw_frames(self) -> Iterator[RawFrame | SonarError]:
        for number, file in enumerate(self.files, 1):
            name = file.absolute().relative_to(self._root).as_posix()
            try:
                with blamed_on(name, OSError):
                    pixels = decode_picture(file.read_bytes())
            except SonarError as error:
                yield error
            else:
                yield RawFrame(pixels, number * NOMINAL_PERIOD, name=name)
