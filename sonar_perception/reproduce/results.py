"""Every measurement that the report shows."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sonar_perception.evaluation.few_shot import Curve
from sonar_perception.jobs import Workers
from sonar_perception.models.catalogue import DEFAULT, PIXELS
from sonar_perception.reproduce import paper, tasks
from sonar_perception.reproduce.ledger import run_jobs
from sonar_perception.reproduce.measuring import Accuracy, Curves, RawPixels, Teaching
from sonar_perception.reproduce.tasks import Task

COMPARED = (*paper.TRANSFERRED, PIXELS, DEFAULT)


class Results:
    """`paths` replaces shipped models by retrained ones. `folders` has each task's data."""

    def __init__(
        self, folders: Mapping[str, Path], paths: Mapping[str, str], output: Path, workers: Workers
    ) -> None:
        self.tasks = {name: Task(name, folder) for name, folder in folders.items()}
        self._paths = paths
        self.second_sonar = tasks.OWN if tasks.OWN in folders else tasks.NKSID
        curved = dict.fromkeys((tasks.WATERTANK, tasks.OBJECTS, self.second_sonar))
        jobs: list[Any] = [
            *(
                Teaching(self.path(m), self.tasks[t])
                for t in (tasks.SCENES, tasks.NKSID)
                for m in COMPARED
            ),
            *(Curves(self.path(model), self.tasks[task]) for task in curved for model in COMPARED),
            *(
                Accuracy(self.path(model), self.tasks[tasks.SHUFFLED])
                for model in paper.CLASSIFIERS
            ),
            *(
                RawPixels(size, self.tasks[t])
                for t in (tasks.SHUFFLED, tasks.ORDERED)
                for size in paper.SIZES
            ),
        ]
        self._results = run_jobs(jobs, output, workers)

    def path(self, model: str) -> str:
        return self._paths.get(model, model)

    def accuracy(self, model: str) -> float:
        return float(self._results[Accuracy(self.path(model), self.tasks[tasks.SHUFFLED])])

    def pixels(self, size: int, task: str) -> dict[str, float]:
        return dict(self._results[RawPixels(size, self.tasks[task])])

    def curves(self, model: str, task: str) -> dict[str, Curve]:
        """The model's default tap comes first."""
        return {
            tap: Curve(*curve)
            for tap, curve in self._results[Curves(self.path(model), self.tasks[task])].items()
        }

    def taught(self, model: str, task: str) -> list[float]:
        return list(self._results[Teaching(self.path(model), self.tasks[task])])
