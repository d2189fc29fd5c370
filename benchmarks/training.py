"""The short recipe beside the paper's, on minixception-48."""

import time
from collections.abc import Iterator

import torch

from benchmarks.shared import ROOT
from sonar_perception.datasets import turntable
from sonar_perception.datasets.public import open_split
from sonar_perception.reports.tables import Table, percent
from sonar_perception.training.classifier import Training, class_list, fit_network, float_accuracy
from sonar_perception.training.recipes import RECIPES


def tables() -> Iterator[Table]:
    torch.set_num_threads(1)
    (train, test, method), rows = open_split(ROOT / turntable.FOLDER, "shuffled"), []
    for name in ("short", "paper"):
        started = time.process_time()
        network, checkpoint = fit_network(
            Training("minixception", 16, 48, RECIPES[name], device="cpu"), train
        )
        seconds = round(time.process_time() - started)
        checkpoint.unlink()
        rows.append([name, seconds, percent(float_accuracy(network, 48, class_list(train), test))])
    yield Table("", f"Training, tested on {method}", ["recipe", "CPU s", "accuracy %"], rows)
