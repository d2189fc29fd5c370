"""Where the package's files live, and how outputs are replaced without ever being half written."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sonar_perception.errors import SonarError


def shipped(folder: str) -> Path:
    """Find `models`, `config` or `launch`, in a checkout or under an install prefix."""
    package = Path(__file__).resolve().parent
    if (package.parent / "package.xml").is_file():
        return package.parent / folder
    for prefix in package.parents:
        if (share := prefix / "share" / "sonar_perception" / folder).is_dir():
            return share
    raise SonarError(f"the package's {folder} folder is missing: install sonar_perception again")


def cache_folder() -> Path:
    """The per-user folder for downloads."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "sonar_perception"


@contextmanager
def staged(target: Path) -> Iterator[Path]:
    """Yield a scratch path with the target's name, and move the file written there into place.

    A failure or a kill at any moment leaves the old file or the new one, whole.
    """
    target = target.resolve()
    if target.exists() and not (target.is_file() or target.is_dir()):
        raise SonarError(f"{target} is no regular file")
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=".partial-", dir=target.parent))
    try:
        draft = scratch / target.name
        yield draft
        if draft.is_file():
            with draft.open("rb") as written:
                os.fsync(written.fileno())
        draft.replace(target)
    finally:
        shutil.rmtree(scratch)


@contextmanager
def staged_folder(target: Path, *, marker: str, overwrite: bool) -> Iterator[Path]:
    """As `staged`, for a folder. Only a folder with a `marker` file in it is ever replaced."""
    occupied = target.exists() and (target.is_file() or any(target.iterdir()))
    if occupied and not (target / marker).is_file():
        raise SonarError(f"{target} exists and holds something else: choose another name")
    if occupied and not overwrite:
        raise SonarError(f"{target} exists: choose another name, or pass --overwrite")
    target = target.resolve()
    replaced = target.with_name(f"{target.name}.replaced-{os.getpid()}")
    with staged(target) as draft:
        yield draft
        if occupied:
            target.rename(replaced)
    if occupied:
        shutil.rmtree(replaced)


def check_apart(output: Path, *inputs: Path | str | None) -> None:
    """Refuse an output that would replace an input, or a part of a bag."""
    target = output.resolve()
    for given in filter(None, inputs):
        source = Path(given).resolve()
        inside = target.is_relative_to(source) and target.exists() and target.suffix != ".csv"
        if source.is_relative_to(target) or inside:
            raise SonarError(f"writing {output} would change the input {given}")


def write_whole(target: Path, content: bytes) -> None:
    """Replace a file in one step."""
    with staged(target) as draft:
        draft.write_bytes(content)
