"""Which entry of a label file belongs to which frame: by file name, frame number or stamp."""

import bisect
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from decimal import Decimal
from pathlib import PurePosixPath
from urllib.parse import unquote

from sonar_perception.errors import SonarError
from sonar_perception.io.listing import IMAGE_SUFFIXES, PAGE_NAME, PARTS
from sonar_perception.stamps import SECOND

STAMP_TOLERANCE = SECOND // 1000  # Spreadsheets keep 15 digits of a stamp's 19.
# As seconds, these would be 30,000 and 30 million years.
MILLISECONDS_FROM, NANOSECONDS_FROM = 10**12, 10**15

FRAME_NUMBER = re.compile(r"(?:frame[-_ ]?)?([0-9]{1,12})(?:\.0)?")
# What the tools make of `ping 1.png`: `ping-1_png.rf.<hash>.jpg`, and `<hash>-ping_1.png`.
ROBOFLOW_NAME = re.compile(r"(.+?)(?:_(?:png|jpe?g|bmp|tiff?|webp))?\.rf\.[0-9a-z]+")
LABEL_STUDIO_NAME = re.compile(r"([0-9a-f]{8})(?:-|__)(.+)")

Name = tuple[str, ...]
Key = Name | int  # A file's path without its suffix, or a stamp.


def name_key(name: str) -> Name:
    path = PurePosixPath(name.strip().replace("\\", "/").casefold())
    return (path.with_suffix("") if path.suffix in IMAGE_SUFFIXES else path).parts or ("",)


def stamp_key(text: str) -> int:
    """Seconds, or milliseconds or nanoseconds where the number is too large to be seconds."""
    if not re.fullmatch(r"[0-9]{1,19}([.,][0-9]{0,20})?([eE][-+]?[0-9]{1,2})?", text):
        raise SonarError(f"stamp must be a number of seconds, not {text!r}")
    value = Decimal(text.replace(",", "."))
    if value >= NANOSECONDS_FROM:
        return int(value)
    return int(value * (SECOND // 1000 if value >= MILLISECONDS_FROM else SECOND))


class FrameIndex:
    """The keys of a label file, which are all stamps or all names."""

    def __init__(self, keys: Collection[Key]) -> None:
        self._stamps = sorted(key for key in keys if isinstance(key, int))
        self._by_file: dict[str, list[Name]] = defaultdict(list)
        self._by_original: dict[str, list[Name]] = defaultdict(list)
        self._by_number: dict[int, list[Name]] = defaultdict(list)
        names = [key for key in keys if not isinstance(key, int)]
        for key, original in zip(names, _original_names([key[-1] for key in names]), strict=True):
            self._by_file[key[-1]].append(key)
            if original != key[-1]:
                self._by_original[_letters_and_digits(original)].append(key)
            if number := FRAME_NUMBER.fullmatch(original):
                self._by_number[int(number[1])].append(key)

    def find(self, stamp: int, file: str, number: int) -> Key | None:
        """`file` is empty for a frame of a bag or a video, and `number` counts from 0."""
        if self._stamps:
            return self._nearest_stamp(stamp)
        name = name_key(file)
        found = self._by_file.get(name[-1]) or self._by_original.get(_letters_and_digits(name[-1]))
        if not file or (not found and PAGE_NAME.fullmatch(file)):
            found, name = self._by_number.get(number), ("",)
        found = _in_same_folders(found or [], name)
        if len(found) > 1:
            first, second = ("/".join(key) for key in found[:2])
            raise SonarError(f"several entries fit {file or number}: {first} and {second}")
        return found[0] if found else None

    def _nearest_stamp(self, stamp: int) -> int | None:
        after = bisect.bisect(self._stamps, stamp)
        nearest = min(self._stamps[max(0, after - 1) : after + 1], key=lambda s: abs(s - stamp))
        return nearest if abs(nearest - stamp) <= STAMP_TOLERANCE else None


def _original_names(files: Sequence[str]) -> list[str]:
    """The names as they were before a labelling tool added its hash."""
    uploads = [match for file in files if (match := LABEL_STUDIO_NAME.fullmatch(file))]
    # A date has eight digits too, but among hashes some have a letter.
    if len(uploads) == len(files) and not all(match[1].isdigit() for match in uploads):
        return [unquote(match[2]) for match in uploads]
    return [match[1] if (match := ROBOFLOW_NAME.fullmatch(file)) else file for file in files]


def _letters_and_digits(file: str) -> str:
    """Each tool replaces spaces and punctuation in its own way."""
    return re.sub(r"[\W_]+", "-", file).strip("-")


def _in_same_folders(keys: list[Name], name: Name) -> list[Name]:
    """Of the entries with one file name, those whose folders agree best with the frame's."""
    folders = set(name[:-1])
    if parts := _parts(name):
        keys = [key for key in keys if not _parts(key) or _parts(key) & parts]
    if len(keys) < 2 or not folders:
        return [name] if name in keys else keys
    if same_path := [key for key in keys if key[-len(name) :] == name]:
        return same_path
    shared = [len(folders.intersection(key[:-1])) for key in keys]
    return [key for key, count in zip(keys, shared, strict=True) if count == max(shared) > 0]


def _parts(name: Name) -> set[str]:
    return {PARTS[folder] for folder in name[:-1] if folder in PARTS}
