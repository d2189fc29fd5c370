"""rosbag2's sqlite3 files, whole or not.

rosbags refuses a cut-off database and overlooks a write-ahead log, so this reads the two tables.
"""

import os
import shutil
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

import apsw

from sonar_perception.io.sources.storage.base import Channel, Record


class SqliteStorage:
    def __init__(self, path: Path, scratch: Callable[[], Path]) -> None:
        self.damage: str | None = None
        with path.open("rb") as file:
            header = file.read(32)
        page = int.from_bytes(header[16:18], "big")
        page = 1 << 16 if page == 1 else max(page, 1)
        pages, ragged = divmod(path.stat().st_size, page)
        log = path.with_name(f"{path.name}-wal")
        has_log = log.is_file() and log.stat().st_size > 0
        self._uri = f"{path.absolute().as_uri()}?immutable=1"
        if ragged or has_log:
            # Work on a copy: replaying a log writes, and sqlite pads half a page with zeros.
            copy = shutil.copyfile(path, scratch() / f"copy-{path.name}")
            os.truncate(copy, pages * page)
            if has_log:
                shutil.copyfile(log, copy.with_name(f"{copy.name}-wal"))
            self._uri = copy.as_uri()
        cut_off = ragged or (not has_log and pages < int.from_bytes(header[28:32], "big"))
        with self._connect() as database:
            topics = database.execute("SELECT id, name, type FROM topics")
            self._channels = {key: Channel(name, msgtype) for key, name, msgtype in topics}
        self.counts = Counter(dict.fromkeys(self._channels.values(), 0))
        try:
            for channel, _, _ in self._rows(list(self._channels), with_data=bool(cut_off)):
                self.counts[channel] += 1
        except apsw.Error:
            cut_off = True
        if cut_off:
            self.damage = (
                f"{path.name} is cut off: {self.counts.total()} messages are readable, "
                "and whatever followed them is missing"
            )

    def _connect(self) -> closing[apsw.Connection]:
        # Not the standard module, whose cursor reads ahead and would lose the last whole message.
        database = apsw.Connection(self._uri, apsw.SQLITE_OPEN_READWRITE | apsw.SQLITE_OPEN_URI)
        database.execute("PRAGMA writable_schema = ON")  # Tolerates a file shorter than it claims.
        return closing(database)

    def _rows(self, keys: list[int], *, with_data: bool) -> Iterator[Record]:
        query = (
            f"SELECT topic_id, timestamp, {'data' if with_data else 'NULL'} FROM messages "
            f"WHERE topic_id IN ({','.join('?' * len(keys))}) ORDER BY id"
        )
        with self._connect() as database:
            for key, time, data in database.execute(query, keys):
                yield self._channels[key], time, data

    def records(self, topic: str) -> Iterator[Record]:
        keys = [key for key, channel in self._channels.items() if channel.topic == topic]
        try:
            yield from self._rows(keys, with_data=True)
        except apsw.Error:
            if not self.damage:
                raise
