"""The node's contacts on disk. Each save is one transaction, and writes only what has changed."""

import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec

from sonar_perception.errors import blamed_on
from sonar_perception.io.versions import decode_versioned
from sonar_perception.survey.passes import Progress
from sonar_perception.survey.site import Site

FORMAT = 1
STATE_ROW = 0  # Contacts' ids begin at 1.


class MapState(msgspec.Struct, frozen=True):
    world_frame: str | None = None
    last_id: int = 0
    last_pass: int = 0
    progress: Progress = Progress()
    errors: list[float] = []  # What the `ErrorModel` has learned.
    format: int = FORMAT


class ContactStore:
    """A SQLite table of JSON: one row for the map, and one for each contact."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def load(self) -> tuple[MapState, list[Site]]:
        if not self.path.exists():
            return MapState(), []
        subject = f"the stored contacts {self.path} cannot be read (move the file away to go on)"
        with blamed_on(subject, OSError, msgspec.DecodeError), self._transaction() as database:
            rows = database.execute("SELECT json FROM contacts ORDER BY id")
            if not (first := rows.fetchone()):
                return MapState(), []
            state = decode_versioned(first[0], MapState, FORMAT)
            return state, [msgspec.json.decode(row, type=Site) for (row,) in rows]

    def save(self, state: MapState, sites: Mapping[int, bytes | None]) -> None:
        """`sites` holds each changed site as JSON, or None for one that is gone."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        rows = [(STATE_ROW, msgspec.json.encode(state)), *sites.items()]
        with self._transaction() as database:
            database.executemany("DELETE FROM contacts WHERE id = ?", [row[:1] for row in rows])
            database.executemany("INSERT INTO contacts VALUES (?, ?)", [r for r in rows if r[1]])

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path)) as database, database:
                database.execute(
                    "CREATE TABLE IF NOT EXISTS contacts (id INTEGER PRIMARY KEY, json BLOB)"
                )
                yield database
        except sqlite3.DatabaseError as error:  # A full disk, or another kind of file.
            raise OSError(f"{self.path}: {error}") from error
