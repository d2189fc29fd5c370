"""The whole report from the shipped weights, on a small sample of each split."""

import json
from dataclasses import replace
from functools import partial

import pytest

from sonar_perception import load_model
from sonar_perception.datasets.dataset import Split
from sonar_perception.evaluation import few_shot
from sonar_perception.jobs import Workers
from sonar_perception.reproduce import ledger, paper, tasks
from sonar_perception.reproduce.measuring import Curves
from sonar_perception.reproduce.tasks import Task


def sample(data):
    """Two of each class, and a view of the bottle that Figure 6 shows."""
    bottle = [n for n, e in enumerate(data.examples) if e.group.startswith("metal-bottle")][:1]
    return data.subset({*few_shot.draw_examples(data.labels, 2, 1)[0], *bottle})


def sampled(split_with):
    def split(*arguments):
        train, test, method = split_with(*arguments)
        return Split(sample(train), sample(test), method)

    return split


@pytest.fixture
def small_splits(monkeypatch):
    for owner, name in (
        (tasks, "split_dataset"),
        (tasks.watertank, "paper_split"),
        (tasks.watertank, "scene_split"),
    ):
        monkeypatch.setattr(owner, name, sampled(getattr(owner, name)))
    monkeypatch.setattr(
        few_shot, "taught_accuracies", partial(few_shot.taught_accuracies, per_class=1, draws=1)
    )
    monkeypatch.setattr(few_shot, "svm_curves", partial(few_shot.svm_curves, draws=1))
    yield
    tasks.split_of.cache_clear()
    ledger.data_identity.cache_clear()


def test_the_report_has_every_table_and_figure_and_repeats_no_work(
    run, tmp_path, real_data, debris, small_splits
):
    run("reproduce", "--data", real_data, "--jobs", 1, "-o", "report")
    tables = json.loads((tmp_path / "report/report.json").read_text())
    assert tables.keys() == {"table1", "table2", "splits", "table3", "table4", "beyond"}
    assert len(tables["table3"]["rows"]) == len(paper.WATERTANK)
    for network in ("resnet20-96", "densenet121-96"):
        results = Curves(network, Task(tasks.OBJECTS, debris)).run()
        assert next(iter(results)) == load_model(network).taps[0]
    assert "substitute" in tables["table4"]["title"]
    assert all((tmp_path / f"report/{name}.csv").is_file() for name in tables)
    page = (tmp_path / "report/report.html").read_text()
    assert all(f"Figure {number}." in page for number in (1, 2, 4, 5, 6, 7, 8))
    run("reproduce", "--data", real_data, "--jobs", 1, "-o", "report")
    assert run.stderr == "100 of 100 jobs were done before\n"


def test_retraining_runs_the_width_search_and_stores_models(
    tmp_path, debris, small_splits, monkeypatch
):
    from sonar_perception.reproduce.retraining import Retraining
    from sonar_perception.training.recipes import RECIPES

    for name, value in (
        ("NETWORKS", ["minixception"]),
        ("CLASSIFIERS", ["minixception-32"]),
        ("AUTOENCODERS", []),
    ):
        monkeypatch.setattr(paper, name, value)
    retraining, task = (
        Retraining(replace(RECIPES["paper"], epochs=1), tmp_path, Workers(1)),
        Task(tasks.SHUFFLED, debris),
    )
    search = retraining.widths(task, 32, [8])
    assert len(search.folds["minixception"][8]) == 5
    assert search.flops["minixception"][16][96] == load_model("minixception-96").encoder.card.flops
    [path] = retraining.models(task).values()
    assert load_model(path).encoder.card.provenance.recipe["name"] == "paper"


def test_options_of_retraining_need_it(run):
    message = run.fails("reproduce", "--epochs", 3, "--recipe", "short")
    assert "--recipe and --epochs have no effect without --retrain" in message
    message = run.fails("reproduce", "--retrain", "models", "--search-size", 32)
    assert "--search-size has no effect without --retrain widths" in message
