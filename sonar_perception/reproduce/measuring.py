"""Jobs that measure a stored model. None needs torch."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

from sonar_perception.evaluation import few_shot
from sonar_perception.models.catalogue import load_model, pixel_model
from sonar_perception.models.encoder import LOGITS
from sonar_perception.models.onnx.runtime import Runtime
from sonar_perception.reproduce.ledger import data_identity
from sonar_perception.reproduce.tasks import Task, split_of
from sonar_perception.sonar.crops import resize


@cache
def _model_digest(model: str) -> str:
    return load_model(model).digest


@dataclass(frozen=True)
class Measurement:
    model: str
    task: Task

    def identity(self) -> object:
        return _model_digest(self.model), data_identity(self.task)

    def __str__(self) -> str:
        return f"{type(self).__name__.lower()} of {Path(self.model).stem} on {self.task.name}"


class Accuracy(Measurement):
    def run(self) -> float:
        return few_shot.accuracy_of(load_model(self.model), split_of(self.task))


class Curves(Measurement):
    """Of every tap of a paper model, and of the default tap of any other."""

    def run(self) -> dict[str, few_shot.Curve]:
        model = load_model(self.model)
        taps = (
            [tap for tap in model.taps if tap != LOGITS]
            if not model.head
            else [model.tap_named(None)]
        )
        return few_shot.svm_curves(model, taps, split_of(self.task))


class Teaching(Measurement):
    def run(self) -> list[float]:
        return few_shot.taught_accuracies(load_model(self.model), split_of(self.task))


@dataclass(frozen=True)
class RawPixels:
    size: int
    task: Task

    def identity(self) -> object:
        return self.size, data_identity(self.task)

    def run(self) -> dict[str, float]:
        split = split_of(self.task)
        accuracy = few_shot.full_svm_accuracy(pixel_model(self.size, Runtime()), split)
        return {"accuracy": accuracy, "mean": float(resize(split.train.crops, self.size).mean())}

    def __str__(self) -> str:
        return f"raw pixels at {self.size} on {self.task.name}"
