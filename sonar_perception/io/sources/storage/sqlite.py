"""rosbag2's sqlite3 files, whole or not.

rosbags refuses a cut-off database and overlooks a write-ahead log, so this reads the two tables.
"""

import os
import shutil
import threading
from array import array
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from functools import partial
from itertools import chain
from pathlib import Path

import apsw
import numpy as np

from sonar_perception.errors import SonarError, blamed_on
from sonar_perception.io.sources.storage.base import MAX_RECORD_BYTES, Channel, Entry, cut_off

TOPICS = "SELECT id, printf('%s', name), printf('%s', type) FROM topics"
MESSAGES = "SELECT id, topic_id, timestamp FROM messages ORDER BY id"
DAMAGE = (apsw.Error, UnicodeDecodeError)


class SqliteStorage:
    def __init__(self, path: Path, scratch: Callable[[], Path]) -> None:
        with path.open("rb") as file:
            header = file.read(32)
        page = int.from_bytes(header[16:18], "big")
        page = 1 << 16 if page == 1 else max(page, 1)
        pages, ragged = divmod(path.stat().st_size, page)
        log = path.with_name(f"{path.name}-wal")
        has_log = log.is_file() and log.stat().st_size > 0
        uri = f"{path.absolute().as_uri()}?immutable=1"
        if ragged or has_log:
            # Work on a copy: replaying a log writes, and sqlite pads half a page with zeros.
            copy = shutil.copyfile(path, scratch() / f"copy-{path.name}")
            os.truncate(copy, pages * page)
            if has_log:
                shutil.copyfile(log, copy.with_name(f"{copy.name}-wal"))
            uri = copy.as_uri()
        short = bool(ragged) or (not has_log and pages < int.from_bytes(header[28:32], "big"))
        self._lock = threading.Lock()
        with blamed_on("its table of topics is damaged", *DAMAGE):
            # Not the standard module, whose cursor reads ahead and would lose the last message.
            flags = apsw.SQLITE_OPEN_READWRITE | apsw.SQLITE_OPEN_URI
            self._database = apsw.Connection(uri, flags)
            # This tolerates a file that is shorter than it claims.
            self._database.execute("PRAGMA writable_schema = ON")
            topics = self._database.execute(TOPICS)
            self._channels = {key: Channel(name, msgtype) for key, name, msgtype in topics}
        self._open_blob = partial(self._database.blob_open, "main", "messages", "data")
        numbers = array("q")
        try:
            numbers.extend(chain.from_iterable(self._database.execute(MESSAGES)))
        except (*DAMAGE, TypeError):  # A damaged row can hold any type in any column.
            short = True
        self._rows = np.array(numbers[: len(numbers) // 3 * 3], np.int64).reshape(-1, 3)
        while short and len(self._rows) and not self._is_whole(int(self._rows[-1, 0])):
            self._rows = self._rows[:-1]
        self.counts: Counter[Channel] = Counter()
        for key, channel in self._channels.items():
            self.counts[channel] += int(np.count_nonzero(self._rows[:, 1] == key))
        self.damage = cut_off(path.name, self.counts) if short else None

    def _is_whole(self, row: int) -> bool:
        try:
            self._blob(row, MAX_RECORD_BYTES)
        except SonarError:
            return False
        return True

    def _blob(self, row: int, limit: int) -> bytes:
        try:
            with self._lock, closing(self._open_blob(row, False)) as blob:
                return blob.read(min(limit, blob.length()))
        except DAMAGE as error:
            raise SonarError("a message is damaged") from error

    def entries(self, topic: str) -> list[Entry]:
        keys = [key for key, channel in self._channels.items() if channel.topic == topic]
        rows = self._rows[np.isin(self._rows[:, 1], keys)].tolist()
        return [Entry(self._channels[key], time, row) for row, key, time in rows]

    def read(self, entry: Entry, limit: int = MAX_RECORD_BYTES) -> bytes:
        return self._blob(entry.offset, limit)
