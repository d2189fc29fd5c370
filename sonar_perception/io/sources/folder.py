"""Image files as a recording."""

import os
from pathlib import Path

from sonar_perception.errors import blamed_on
from sonar_perception.io.listing import describe_unread, matching_files, printable, visible_files
from sonar_perception.io.picture_files import pages_of
from sonar_perception.io.sources.source import NOMINAL_PERIOD, Source
from sonar_perception.sonar.frame import RawFrame


class ImageFiles(Source):
    """Pictures have no clock, so their stamps are invented and their frames are not `timed`."""

    kind = "images"

    def __init__(self, path: Path, files: list[Path]) -> None:
        super().__init__(path)
        self.files, self._pages = files, pages_of(files)
        self.count = len(self._pages)
        self._root = os.path.commonpath([folder.absolute() for folder in {f.parent for f in files}])
        if unread := describe_unread(_offered(path)):
            self.note_loss(unread)

    def name(self, number: int) -> str:
        file, page, _ = self._pages[number]
        name = printable(file.absolute().relative_to(self._root).as_posix())
        return name if page is None else f"{name}[{page}]"

    def stamp(self, number: int) -> int:
        return (number + 1) * NOMINAL_PERIOD

    def raw_frame(self, number: int) -> RawFrame:
        name = self.name(number)
        with blamed_on(name, OSError):
            return RawFrame(self._pages[number].read(), self.stamp(number), name=name, timed=False)


def _offered(path: Path) -> list[Path]:
    """All that a folder holds, or that a pattern matches."""
    if path.exists():
        return visible_files(path) if path.is_dir() else []
    return matching_files(path)
