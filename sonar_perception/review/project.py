"""The project folder: a person's edits in SQLite, with the history that undo needs.

Each edit is one transaction, synced to disk before it returns. It names what it expects to
replace, so that of two tabs or two servers neither overwrites what it has not seen.
"""

import sqlite3
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import msgspec

from sonar_perception.errors import SonarError, blamed_on
from sonar_perception.io.outputs import Inputs, check_output_folder, check_outputs_in
from sonar_perception.review.entries import Change, Edit, Entry, Snapshot, SourceNote

FORMAT = 1
DATABASE = "project.sqlite"
APPLICATION_ID = int.from_bytes(b"SnrP", "big")  # SQLite's mark of whose file this is.
BUSY_SECONDS = 30  # How long to wait for another server's edit.
SCHEMA = (
    "CREATE TABLE sources (id INTEGER PRIMARY KEY, note TEXT NOT NULL)",
    # A deleted entry keeps its row, with no content, so that other servers learn of it.
    "CREATE TABLE entries (id TEXT PRIMARY KEY, content TEXT, revision INTEGER NOT NULL)",
    "CREATE INDEX entries_by_revision ON entries (revision)",
    "CREATE TABLE edits (id INTEGER PRIMARY KEY, undone INTEGER NOT NULL, title TEXT NOT NULL,"
    " changes TEXT NOT NULL)",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT}",
)
TO_UNDO = "FROM edits WHERE NOT undone ORDER BY id DESC LIMIT 1"
TO_REDO = "FROM edits WHERE undone ORDER BY id LIMIT 1"

_decode_entry = msgspec.json.Decoder(Entry).decode


class ConflictError(SonarError):
    """An edit was made on top of something that has since changed."""


class History(NamedTuple):
    """The titles of the edits that undo and redo would act on."""

    undo: str | None
    redo: str | None


def check_project_folder(folder: Path, inputs: Inputs) -> None:
    """A new project needs a new or empty folder. In an old one, only our own files are written."""
    if (folder / DATABASE).exists():
        check_outputs_in(folder, [DATABASE], inputs, is_ours=_is_project, overwrite=True)
    else:
        check_output_folder(folder, inputs, own_names=lambda _: (), overwrite=True)


def _is_project(file: Path) -> bool:
    """Ours, or still empty, as a start that was killed leaves it."""
    with (
        blamed_on(f"{file} is not a readable project", sqlite3.DatabaseError),
        closing(sqlite3.connect(file, timeout=BUSY_SECONDS)) as database,
    ):
        [(owner,)] = database.execute("PRAGMA application_id")
        [(pages,)] = database.execute("PRAGMA page_count")
    return bool(owner == APPLICATION_ID or not pages)


class Project:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self.folder.mkdir(parents=True, exist_ok=True)
        self._lock = threading.RLock()
        self._snapshot = Snapshot(0, {})
        with self._guarded():
            self._database = sqlite3.connect(
                self.folder / DATABASE, BUSY_SECONDS, isolation_level=None, check_same_thread=False
            )
            # EXTRA also syncs the journal's removal, which is the commit itself.
            self._database.execute("PRAGMA synchronous = EXTRA")
        with self._transaction() as database:
            [(version,)] = database.execute("PRAGMA user_version")
            if version > FORMAT:
                raise SonarError(
                    f"the project {self.folder} has format {version}, and this release reads up "
                    f"to {FORMAT}: upgrade sonar_perception"
                )
            for statement in () if version else SCHEMA:
                database.execute(statement)

    def close(self) -> None:
        with self._lock:
            self._database.close()

    def snapshot(self) -> Snapshot:
        """Everything as it is on disk now, whichever server wrote it."""
        with self._guarded():
            known = self._snapshot
            query = "SELECT id, content, revision FROM entries WHERE revision > ?"
            if rows := self._database.execute(query, (known.revision,)).fetchall():
                entries = dict(known.entries)
                for key, content, _ in rows:
                    if content is None:
                        entries.pop(key, None)
                    else:
                        entries[key] = _decode_entry(content)
                self._snapshot = Snapshot(max(revision for _, _, revision in rows), entries)
            return self._snapshot

    def history(self) -> History:
        with self._guarded():
            query = f"SELECT (SELECT title {TO_UNDO}), (SELECT title {TO_REDO})"
            return History(*self._database.execute(query).fetchone())

    def apply(self, edit: Edit) -> None:
        """Make all of an edit durable, or none of it."""
        changes = [change for change in edit.changes if change.before != change.after]
        if not changes:
            return
        with self._transaction() as database:
            self._write(changes)
            database.execute("DELETE FROM edits WHERE undone")
            database.execute(
                "INSERT INTO edits (undone, title, changes) VALUES (0, ?, ?)",
                (edit.title, _encoded(changes)),
            )

    def undo(self) -> Edit:
        return self._travel(TO_UNDO, undo=True)

    def redo(self) -> Edit:
        return self._travel(TO_REDO, undo=False)

    def register(
        self, choose: Callable[[Mapping[int, SourceNote]], Mapping[int, SourceNote]]
    ) -> None:
        """Store the notes that `choose` returns, given the present ones, as one step."""
        with self._transaction() as database:
            rows = database.execute("SELECT id, note FROM sources").fetchall()
            known = {key: msgspec.json.decode(note, type=SourceNote) for key, note in rows}
            for key, note in choose(known).items():
                database.execute("REPLACE INTO sources VALUES (?, ?)", (key, _encoded(note)))

    def _travel(self, which: str, *, undo: bool) -> Edit:
        with self._transaction() as database:
            row = database.execute(f"SELECT id, title, changes {which}").fetchone()
            if not row:
                raise SonarError(f"there is nothing to {'undo' if undo else 'redo'}")
            key, title, content = row
            changes = msgspec.json.decode(content, type=list[Change])
            self._write([Change(c.after, c.before) for c in changes] if undo else changes)
            database.execute("UPDATE edits SET undone = ? WHERE id = ?", (undo, key))
        return Edit(title, changes)

    def _write(self, changes: Sequence[Change]) -> None:
        now = self.snapshot()
        if len({change.id for change in changes}) < len(changes):
            raise SonarError("an edit may change each box only once")
        if any(now.entries.get(change.id) != change.before for change in changes):
            raise ConflictError(
                "this was changed in another tab, so your edit was not saved: "
                "look at it as it is now, and edit it again"
            )
        self._database.executemany(
            "REPLACE INTO entries VALUES (?, ?, ?)",
            ((c.id, c.after and _encoded(c.after), now.revision + 1) for c in changes),
        )

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except (sqlite3.DatabaseError, msgspec.DecodeError) as error:
            raise SonarError(f"the project {self.folder} cannot be used: {error}") from error

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        # The connection commits on leaving the block, and rolls back on an exception.
        with self._guarded(), self._database as database:
            database.execute("BEGIN IMMEDIATE")
            yield database


def _encoded(record: object) -> str:
    return msgspec.json.encode(record).decode()
