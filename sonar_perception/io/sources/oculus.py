"""Oculus recordings: the `.oculus` log of Blueprint's viewer, and the sonar's raw stream."""

import mmap
import struct
import zlib
from abc import abstractmethod
from pathlib import Path
from typing import NamedTuple

from sonar_perception.errors import SonarError, blamed_on
from sonar_perception.io.sources.source import NOMINAL_PERIOD, Source, stamp_from
from sonar_perception.messages import oculus
from sonar_perception.sonar.frame import MAX_PIXELS, RawFrame

# The structures of the SDK's RmLogger.h, with the padding that its compiler gives them.
LOG_MAGIC, ITEM_MAGIC = b"\x44\x33\x22\x11", b"\xdd\xcc\xbb\xaa"
LOG_HEADER = struct.Struct("<4xI18xH20x")  # Its own size, and the kind of encryption.
ITEM_HEADER = struct.Struct("<4sIH6xdH6xI4x")  # Magic, own size, kind, time, compression, payload.
SONAR_ITEM = 10
SIZE_PREFIX = 4  # Qt puts the unpacked size before zlib's stream.

MESSAGE_KINDS = {0x01, 0x15, oculus.FULL_RESULT, oculus.SIMPLE_RESULT, 0x55, 0x80, 0xFF}
MAX_PING_BYTES = 5 * MAX_PIXELS  # Four for each sample, and room for the rest.


class Item(NamedTuple):
    """A record of the file, by its payload."""

    start: int
    size: int
    is_ping: bool
    seconds: float | None = None  # The recording computer's time.
    is_compressed: bool = False


class OculusFile(Source):
    """Records in a row, each beginning with `magic`, by which reading resumes after damage."""

    magic: bytes

    def __init__(self, path: Path, first_record: int) -> None:
        super().__init__(path)
        self._pings: list[Item] = []
        position, skipped = first_record, 0
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            while position < len(data):
                item = self._whole_item(data, position)
                if item:
                    self._pings += [item] * item.is_ping
                    position = item.start + item.size
                else:
                    found = data.find(self.magic, position + 1)
                    resumed = len(data) if found < 0 else found
                    position, skipped = resumed, skipped + resumed - position
        self.count = len(self._pings)
        if skipped:
            self.note_loss(f"it is cut off or damaged: {skipped} bytes are left out")

    @abstractmethod
    def _item(self, data: mmap.mmap, position: int) -> Item | None:
        """The record at a position, if one begins there."""

    def _whole_item(self, data: mmap.mmap, position: int) -> Item | None:
        try:
            item = self._item(data, position)
        except struct.error:  # The file ends in its header.
            return None
        fits = item and item.size <= min(len(data) - item.start, MAX_PING_BYTES)
        return item if fits else None

    def _read(self, item: Item, limit: int = MAX_PING_BYTES) -> bytes:
        with self.path.open("rb") as file:
            file.seek(item.start)
            return file.read(min(item.size, limit))


class OculusLog(OculusFile):
    kind = "Oculus log"
    magic = ITEM_MAGIC

    def __init__(self, path: Path) -> None:
        with path.open("rb") as file:
            header = file.read(LOG_HEADER.size)
        if len(header) < LOG_HEADER.size or not header.startswith(LOG_MAGIC):
            raise SonarError(f"{path} does not begin as the logs of Blueprint's SDK viewer do")
        size, encryption = LOG_HEADER.unpack(header)
        if size != LOG_HEADER.size or encryption:
            raise SonarError(f"{path} is encrypted, or a later version of the Oculus log")
        super().__init__(path, size)

    def _item(self, data: mmap.mmap, position: int) -> Item | None:
        magic, own_size, kind, seconds, compression, size = ITEM_HEADER.unpack_from(data, position)
        if (magic, own_size) != (ITEM_MAGIC, ITEM_HEADER.size):
            return None
        return Item(position + own_size, size, kind == SONAR_ITEM, seconds, bool(compression))

    def stamp(self, number: int) -> int:
        return stamp_from(self._pings[number].seconds or 0)

    def raw_frame(self, number: int) -> RawFrame:
        content = self._read(item := self._pings[number])
        if item.is_compressed:
            with blamed_on("a compressed ping is damaged", zlib.error):
                content = zlib.decompressobj().decompress(content[SIZE_PREFIX:], MAX_PING_BYTES)
        return oculus.ping_frame(content)._replace(stamp=self.stamp(number))


class OculusStream(OculusFile):
    """The bytes from the sonar's socket, as liboculus records them."""

    kind = "Oculus pings"
    magic = oculus.MAGIC

    def __init__(self, path: Path) -> None:
        super().__init__(path, 0)

    def _item(self, data: mmap.mmap, position: int) -> Item | None:
        magic, kind, _, size = oculus.HEADER.unpack_from(data, position)
        if magic != oculus.MAGIC or kind not in MESSAGE_KINDS:
            return None
        is_ping = kind in (oculus.FULL_RESULT, oculus.SIMPLE_RESULT)
        return Item(position, oculus.HEADER.size + size, is_ping)

    def _clock(self, number: int) -> float | None:
        return oculus.read_head(self._read(self._pings[number], oculus.FULL.size)).seconds

    def stamp(self, number: int) -> int:
        seconds = self._clock(number)
        return (number + 1) * NOMINAL_PERIOD if seconds is None else stamp_from(seconds)

    def raw_frame(self, number: int) -> RawFrame:
        raw = oculus.ping_frame(self._read(self._pings[number]))
        return raw._replace(stamp=self.stamp(number), timed=self._clock(number) is not None)
