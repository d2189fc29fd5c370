"""The live-teaching folders of release 0.1, which hold a whole model file for each lesson.

They hold no pictures, so their lessons cannot be fitted to another model. The newest file is run
in place of the model that it was taught from, and new lessons are added to it.
"""

from collections.abc import Iterator
from pathlib import Path

from sonar_perception.errors import SonarError
from sonar_perception.models.archive import SUFFIX, read_archive
from sonar_perception.models.catalogue import DEFAULT
from sonar_perception.models.model import Model


def _files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob(f"*{SUFFIX}") if path.stem.isdecimal())


class ReleaseLessons:
    def __init__(self, base: Model, root: Path) -> None:
        self._base = base
        folders = [folder for folder in root.glob("lessons-*") if _files(folder)]
        folders.sort(key=lambda folder: -_files(folder)[-1].stat().st_mtime)
        self._is_retrained = False
        self._folder = next((f for f in folders if f.name == f"lessons-{base.digest[:16]}"), None)
        if not self._folder and base.name == DEFAULT:
            # The default model has been trained anew since, and so has another digest.
            taught_on_default = (f for f in folders if _is_taught_from(base, _files(f)[-1]))
            self._folder = next(taught_on_default, None)
            self._is_retrained = self._folder is not None
        self._others = [folder for folder in folders if folder != self._folder]

    @property
    def count(self) -> int:
        files = _files(self._folder) if self._folder else []
        return int(files[-1].stem) if files else 0

    def model(self, count: int) -> Model:
        """The model after this many of the lessons."""
        if not (count and self._folder):
            return self._base
        if not self._path(count).exists():
            raise SonarError(
                f"release 0.1 kept no earlier lesson: to forget all, remove {self._folder}"
            )
        return Model.read(self._path(count), self._base.encoder.runtime)

    def drop_last(self) -> None:
        self._path(self.count).unlink()

    def notes(self) -> Iterator[str]:
        if self._is_retrained and self.count:
            yield (
                f"running the {DEFAULT} model of release 0.1, which {self.count} lessons were "
                f"added to. To use this release's without them, move {self._folder} away"
            )
        for folder in self._others:
            yield (
                f"{folder} holds lessons that release 0.1 added to another model. They cannot be "
                f"carried over; to use them, set model:={_files(folder)[-1]}"
            )

    def _path(self, number: int) -> Path:
        assert self._folder
        return self._folder / f"{number:06d}{SUFFIX}"


def _is_taught_from(base: Model, path: Path) -> bool:
    try:
        return read_archive(path)[0].name == base.taught_name
    except SonarError:
        return False  # It is then listed among the folders that are not in use.
