"""Jobs that train the paper's networks again."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sklearn.model_selection import KFold

from sonar_perception.datasets.dataset import Split
from sonar_perception.io.files import write_whole
from sonar_perception.jobs import Workers
from sonar_perception.log import log
from sonar_perception.models.archive import SUFFIX
from sonar_perception.reproduce import paper
from sonar_perception.reproduce.ledger import data_identity, job_digest, run_job, run_jobs
from sonar_perception.reproduce.studies import ORDERED_SIZE, Ordered, WidthSearch
from sonar_perception.reproduce.tasks import Task, split_of
from sonar_perception.training.classifier import (
    Training,
    class_list,
    fit_network,
    float_accuracy,
    flops_of,
    train_model,
)
from sonar_perception.training.nets.registry import parse_network
from sonar_perception.training.recipes import Recipe

FOLDS = 5


@dataclass(frozen=True)
class Run:
    training: Training
    task: Task
    fold: int | None = None

    def identity(self) -> object:
        return self.training, data_identity(self.task), self.fold

    def __str__(self) -> str:
        training, fold = self.training, "" if self.fold is None else f", fold {self.fold + 1}"
        name = f"{training.architecture}-{training.size}"
        return f"{name} of width {training.width} on {self.task.name}{fold}"


class Score(Run):
    def run(self) -> float:
        split = split_of(self.task)
        if self.fold is not None:
            folds = KFold(FOLDS, shuffle=True, random_state=0).split(np.arange(len(split.train)))
            train, test = list(folds)[self.fold]
            split = Split(split.train.subset(train), split.train.subset(test), "")
        network, checkpoint = fit_network(self.training, split.train)
        checkpoint.unlink()
        return float_accuracy(network, self.training.size, class_list(split.train), split.test)


class Weights(Run):
    def run(self) -> bytes:
        """The model file itself, because a cluster's workers need not share a disk."""
        with tempfile.TemporaryDirectory() as folder:
            training = self.training
            number = training.width if training.architecture == "autoencoder" else training.size
            path = Path(folder, f"{training.architecture}-{number}{SUFFIX}")
            train_model(training, split_of(self.task), path)
            return path.read_bytes()


@dataclass(frozen=True)
class Retraining:
    recipe: Recipe
    folder: Path
    workers: Workers

    @property
    def _recipe_text(self) -> str:
        return f"the {self.recipe.name} recipe for {self.recipe.epochs} epochs"

    def models(self, task: Task) -> dict[str, str]:
        """The path of each of the 31 models, by name."""
        names = (*paper.CLASSIFIERS, *paper.AUTOENCODERS)
        jobs = {Weights(Training(*parse_network(name), self.recipe), task): name for name in names}
        paths = {
            job: self.folder / "models" / job_digest(job) / f"{name}{SUFFIX}"
            for job, name in jobs.items()
        }
        for job, content in self.workers.run(
            run_job, [job for job in jobs if not paths[job].exists()]
        ):
            write_whole(paths[job], content)
            log.info(f"trained {paths[job]}")
        return {name: str(paths[job].resolve()) for job, name in jobs.items()}

    def ordered(self, task: Task) -> Ordered:
        jobs = {
            n: Score(Training(n, width, ORDERED_SIZE, self.recipe), task)
            for n, width in paper.WIDTHS.items()
        }
        results = run_jobs(list(jobs.values()), self.folder, self.workers)
        return Ordered(
            self._recipe_text, {network: round(results[job], 4) for network, job in jobs.items()}
        )

    def widths(self, task: Task, size: int, widths: Sequence[int]) -> WidthSearch:
        jobs = {
            (network, width, fold): Score(Training(network, width, size, self.recipe), task, fold)
            for network in paper.NETWORKS
            for width in widths
            for fold in range(FOLDS)
        }
        results = run_jobs(list(jobs.values()), self.folder, self.workers)
        classes = len(split_of(task).train.classes)
        folds = {
            network: {
                w: [round(results[jobs[network, w, fold]], 4) for fold in range(FOLDS)]
                for w in widths
            }
            for network in paper.NETWORKS
        }
        flops = {
            network: {
                w: {s: flops_of(network, w, s, classes) for s in paper.SIZES}
                for w in sorted({*widths, *paper.SEARCHED_WIDTHS})
            }
            for network in paper.NETWORKS
        }
        return WidthSearch(self._recipe_text, size, folds, flops)
