"""Picture files, of which a TIFF may hold many pages."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from numpy.typing import NDArray

from sonar_perception.errors import SonarError
from sonar_perception.sonar.pictures import decode_page, decode_picture, tiff_pages


class Page(NamedTuple):
    file: Path
    number: int | None = None  # From 0; None where the file holds one picture.
    fault: str = ""  # Found while its pages were counted, and reported when it is read.

    def read(self) -> NDArray[Any]:
        if self.fault:
            raise SonarError(self.fault)
        if self.number is None:
            return decode_picture(self.file.read_bytes())
        return decode_page(self.file, self.number)


def pages_of(files: Iterable[Path]) -> list[Page]:
    pages = []
    for file in files:
        try:
            numbers = tiff_pages(file) if file.suffix.lower() in (".tif", ".tiff") else []
        except SonarError as error:
            pages.append(Page(file, fault=str(error)))
        else:
            pages += [Page(file, number) for number in numbers] or [Page(file)]
    return pages
