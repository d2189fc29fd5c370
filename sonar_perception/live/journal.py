"""What was taught live, as numbered model files, so that it survives a crash and can be undone."""

import time
from itertools import count
from pathlib import Path

from sonar_perception.errors import SonarError
from sonar_perception.models.archive import SUFFIX
from sonar_perception.models.model import Model

UNDO_STEPS = 20


class Journal:
    """Lessons belong to the model that they were added to: another model starts with none."""

    def __init__(self, base: Model, folder: Path) -> None:
        self._base, self._root = base, folder
        self.folder = folder / f"lessons-{base.digest[:16]}"
        stems = [path.stem for path in self.folder.glob(f"*{SUFFIX}")]
        self.lessons = max((int(stem) for stem in stems if stem.isdecimal()), default=0)
        self.model = self._read(self.lessons)

    def record(self, model: Model) -> None:
        """A lesson that cannot be stored raises, and changes nothing."""
        model.save(self._path(self.lessons + 1), name=model.name)
        self.model, self.lessons = model, self.lessons + 1
        self._path(self.lessons - UNDO_STEPS - 1).unlink(missing_ok=True)

    def undo(self) -> None:
        if not self.lessons:
            raise SonarError("nothing was taught")
        if self.lessons > 1 and not self._path(self.lessons - 1).exists():
            raise SonarError(
                f"undo goes back {UNDO_STEPS} lessons; to forget all, remove {self.folder}"
            )
        earlier = self._read(self.lessons - 1)
        self._path(self.lessons).unlink(missing_ok=True)
        self.model, self.lessons = earlier, self.lessons - 1

    def save(self) -> Path:
        """Write the model under a new name, so that no earlier save is ever replaced."""
        now = time.strftime("%Y%m%d-%H%M%S")
        paths = (self._root / f"taught-{now}-{number}{SUFFIX}" for number in count(1))
        path = next(path for path in paths if not path.exists())
        self.model.save(path)
        return path

    def _path(self, number: int) -> Path:
        return self.folder / f"{number:06d}{SUFFIX}"

    def _read(self, number: int) -> Model:
        return Model.read(self._path(number), self._base.encoder.runtime) if number else self._base
