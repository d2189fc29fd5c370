"""The one rule for what a command may write. Each asks it before the work starts.

Nothing that exists is replaced without `--overwrite`. Even then an input never is, nothing is
written inside a source, and no file that is not ours goes from a folder that we fill.
"""

import os
from collections.abc import Callable, Collection, Iterable, Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from sonar_perception.errors import SonarError
from sonar_perception.io.files import require_utf8_name
from sonar_perception.io.listing import BAG_METADATA, matching_files

SIGNATURE = "written by sonar-perception"  # In the outputs whose form does not show it.
FILE_MANAGER_LITTER = (".DS_Store", "Thumbs.db", "desktop.ini", ".directory")

Inputs = Iterable[Path | str | None]  # A name that is no file, such as a topic's, is passed over.


def check_output(target: Path, inputs: Inputs, *, overwrite: bool) -> None:
    """For a file that the user named."""
    _check_place(target, inputs)
    if target.is_dir():
        raise SonarError(f"{target} is a folder, and this output is one file")
    if target.exists() and not target.is_file():
        raise SonarError(f"{target} is no regular file")
    _check_free(target, overwrite)


def check_outputs_in(
    folder: Path,
    names: Iterable[str],
    inputs: Inputs,
    *,
    is_ours: Callable[[Path], bool],
    overwrite: bool,
) -> None:
    """For files that we name, in a folder whose other files stay."""
    given = list(inputs)
    _check_is_no_file(folder)
    for file in (folder / name for name in names):
        _check_place(file, given)
        if file.exists() and not (file.is_file() and is_ours(file)):
            raise SonarError(f"{file} is not an earlier result of ours: choose another folder")
        _check_free(file, overwrite)


def check_output_folder(
    folder: Path, inputs: Inputs, *, own_names: Callable[[Path], Collection[str]], overwrite: bool
) -> None:
    """For a folder that is replaced whole. `own_names` gives the files that we wrote in it."""
    _check_place(folder, inputs)
    _check_is_no_file(folder)
    if not (folder.exists() and any(folder.iterdir())):
        return
    ours = {*own_names(folder), *FILE_MANAGER_LITTER}
    if foreign := next((file for file in _files_below(folder) if file.name not in ours), None):
        raise SonarError(
            f"{folder} holds {foreign.relative_to(folder)}, which we did not write: "
            "choose another name, or move that folder away"
        )
    _check_free(folder, overwrite)


def _files_below(folder: Path) -> Iterator[Path]:
    return (entry for entry in folder.rglob("*") if entry.is_symlink() or not entry.is_dir())


def _check_is_no_file(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise SonarError(f"{folder} is a file, and this output is a folder")


def _check_free(target: Path, overwrite: bool) -> None:
    if target.exists() and not overwrite:
        raise SonarError(f"{target} exists: choose another name, or pass --overwrite")


def _check_place(target: Path, inputs: Inputs) -> None:
    place, given = target.resolve(), [Path(name).expanduser() for name in inputs if name]
    for path in (target, *given):  # Outputs record these names, and only once the work is done.
        require_utf8_name(path.resolve())
    for path in given:
        _check_apart(target, path)
    if (place.parent / BAG_METADATA).is_file() and place.suffix.lower() in (".mcap", ".db3"):
        raise SonarError(f"{target} would become part of the bag {place.parent}")
    if place.name == BAG_METADATA and place.exists():
        raise SonarError(f"{target} is part of the bag {place.parent}")
    nearest = next(parent for parent in place.parents if parent.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise SonarError(f"{target} cannot be written: {nearest} is no writable folder")


def _check_apart(target: Path, given: Path) -> None:
    place, source = target.resolve(), given.resolve()
    if source.name == BAG_METADATA:
        source = source.parent
    if source.exists():
        replaces = source.is_relative_to(place) or (place.exists() and place.samefile(source))
        joins = place.is_relative_to(source) or _is_linked_from(source, place)
    elif any(sign in str(given) for sign in "*?["):
        joins = _fits(place, source)
        files = matching_files(given) if place.exists() and not joins else ()
        replaces = any(file.resolve().is_relative_to(place) for file in files)
    else:
        return
    if replaces:
        raise SonarError(f"writing {target} would replace the input {given}")
    if joins:
        raise SonarError(f"{target} would lie inside the input {given}: place it elsewhere")


def _fits(place: Path, pattern: Path) -> bool:
    """Folder by folder, as `glob` matches. A folder's own name may hold such signs too."""
    return len(place.parts) == len(pattern.parts) and all(
        name == wanted or fnmatchcase(name, wanted)
        for name, wanted in zip(place.parts, pattern.parts, strict=True)
    )


def _is_linked_from(source: Path, place: Path) -> bool:
    """A folder of links to frames is a source too, and its frames lie elsewhere."""
    if not (source.is_dir() and place.exists()):
        return False
    links = (entry for entry in source.rglob("*") if entry.is_symlink())
    return any(link.resolve().is_relative_to(place) for link in links)
