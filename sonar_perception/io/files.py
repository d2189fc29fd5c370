"""Atomic writes: a failure or a kill at any moment leaves the old file or the new one, whole."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sonar_perception.errors import SonarError
from sonar_perception.io.listing import printable

SCRATCH_PREFIX = ".partial-"
LOCK, DRAFTS = "sonar_perception.lock", "drafts"


def require_utf8_name(path: Path) -> None:
    """OpenCV crashes on any other name, and SQLite and JSON cannot hold one."""
    path = path.absolute()
    try:
        str(path).encode()
    except UnicodeEncodeError as error:
        raise SonarError(f"the name {printable(path)} is not UTF-8: rename it") from error


def _clear_abandoned(folder: Path) -> None:
    """Remove the scratch folders of killed runs. A run that is alive holds its lock."""
    from filelock import FileLock  # It loads asyncio, which a process that only reads never needs.

    for lock in folder.glob(f"{SCRATCH_PREFIX}*/{LOCK}"):
        # DRAFTS appears once the lock is held. A lock that is taken raises a kind of OSError.
        with suppress(OSError):
            if lock.with_name(DRAFTS).is_dir():
                with FileLock(lock, timeout=0):
                    shutil.rmtree(lock.parent)


@contextmanager
def _scratch_folder(parent: Path) -> Iterator[Path]:
    from filelock import FileLock

    parent.mkdir(parents=True, exist_ok=True)
    _clear_abandoned(parent)
    scratch = Path(tempfile.mkdtemp(prefix=SCRATCH_PREFIX, dir=parent))
    try:
        with FileLock(scratch / LOCK):
            (scratch / DRAFTS).mkdir()
            yield scratch / DRAFTS
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


@contextmanager
def staged(target: Path) -> Iterator[Path]:
    """Yield a scratch path with the target's name, and move what is written there into place.

    It replaces a file without asking: `io.outputs` decides whether a command may.
    """
    target = target.resolve()
    if target.exists() and not (target.is_file() or target.is_dir()):
        raise SonarError(f"{target} is no regular file")
    with _scratch_folder(target.parent) as scratch:
        draft = scratch / target.name
        yield draft
        if draft.is_file():
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
        draft.replace(target)


@contextmanager
def staged_folder(target: Path) -> Iterator[Path]:
    """As `staged`, for a folder that takes the place of an earlier one."""
    target = target.resolve()
    replaced = target.with_name(f"{target.name}.replaced-{os.getpid()}")
    try:
        with staged(target) as draft:
            yield draft
            if target.is_dir():
                target.rename(replaced)
    finally:
        if replaced.exists() and target.exists():
            shutil.rmtree(replaced)
        elif replaced.exists():
            replaced.rename(target)


def write_whole(target: Path, content: bytes) -> None:
    """Replace a file in one step."""
    with staged(target) as draft:
        draft.write_bytes(content)
