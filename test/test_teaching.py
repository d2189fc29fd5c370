import re

import numpy as np
import pytest

import sonar_perception as sp
from sonar_perception.io.fingerprints import fingerprint
from sonar_perception.sonar.crops import cut

from helpers import write_classes, write_dive


@pytest.fixture(scope="module")
def unseen(dive):
    pairs = [(cut(frame.image, box), label) for frame, boxes in dive[::4] for box, label in boxes]
    return [crop for crop, _ in pairs], [label for _, label in pairs]


def accuracy(model, crops, labels):
    return np.mean(
        [p.label == label for p, label in zip(model.classify(crops), labels, strict=True)]
    )


@pytest.mark.parametrize("name", ["default", "minixception-48", "autoencoder-128", "pixels"])
def test_any_encoder_learns_exactly_the_given_classes(name, examples, unseen, tmp_path):
    mine = sp.load_model(name).teach(*examples)
    assert mine.labels == ["crate", "ring", "wheel"]
    assert accuracy(mine, *unseen) >= (0.95 if name == "default" else 0.6)
    mine.save(tmp_path / "mine")
    np.testing.assert_allclose(
        sp.load_model(tmp_path / "mine").probabilities(unseen[0]),
        mine.probabilities(unseen[0]),
        atol=1e-5,
    )


def test_examples_that_differ_widely_are_still_recognised():
    """The kernel's reach must follow the examples, and not only the simulated objects."""
    random = np.random.default_rng(0)
    patterns = np.kron(random.random((2, 8, 8)) > 0.8, np.ones((8, 8)))
    clutter = np.kron(random.random((40, 8, 8)) > 0.85, np.ones((8, 8)))
    crops, labels = (
        list((255 * np.maximum(np.tile(patterns, (20, 1, 1)), clutter)).astype("u1")),
        ["a", "b"] * 20,
    )
    assert (
        accuracy(sp.load_model("pixels").teach(crops[:20], labels[:20]), crops[20:], labels[20:])
        > 0.8
    )


def test_one_example_beside_many_is_enough(model, examples, unseen):
    crops, labels = examples
    kept = [n for n, label in enumerate(labels) if label == "crate" or n == labels.index(label)]
    assert (
        accuracy(model.teach([crops[n] for n in kept], [labels[n] for n in kept]), *unseen) >= 0.85
    )


@pytest.mark.parametrize("name", ["default", "minixception-96", "taught"])
def test_empty_crops_get_no_objects_name(name, taught):
    random = np.random.default_rng(0)
    crops = [np.full((60, 60), level, np.uint8) for level in (0, 90, 255)]
    crops += [random.integers(256, size=(side, side), dtype="u1") for side in (24, 64, 200)]
    crops += [random.rayleigh(40, (96, 96)).clip(0, 255).astype("u1")]
    predictions = sp.load_model(taught if name == "taught" else name).classify(crops)
    assert {prediction.label for prediction in predictions} <= {"unknown", "background"}


def test_a_class_left_out_scores_lower(model, examples, unseen):
    kept = [pair for pair in zip(*examples, strict=True) if pair[1] != "wheel"]
    scores = np.array([p.score for p in model.teach(*zip(*kept, strict=True)).classify(unseen[0])])
    left_out = np.array(unseen[1]) == "wheel"
    assert scores[left_out].max() < np.median(scores[~left_out])


@pytest.mark.parametrize("name", ["default", "minixception-48"])
def test_extending_learns_new_classes(name, examples, unseen):
    base = sp.load_model(name)
    extended = base.extend(*examples)
    assert extended.labels == [*base.labels, *dict.fromkeys(examples[1])]
    assert accuracy(extended, *unseen) >= 0.8


def of_classes(examples, *wanted):
    return list(
        zip(*(pair for pair in zip(*examples, strict=True) if pair[1] in wanted), strict=True)
    )


def test_extending_keeps_the_accuracy_on_the_other_classes(model, examples, unseen):
    base = model.teach(*of_classes(examples, "crate", "ring"))
    extended = base.extend(*of_classes(examples, "wheel"))
    old = of_classes(unseen, "crate", "ring")
    assert accuracy(extended, *old) >= accuracy(base, *old) - 0.05 >= 0.85
    assert accuracy(extended, *of_classes(unseen, "wheel")) >= 0.8


def test_letter_case_makes_no_new_class(model, examples):
    crops = examples[0][:3]
    mine = model.teach(crops, ["can", "Can", "CAN "])
    assert mine.labels == mine.extend(crops, ["Can"] * 3).labels == ["can"]


def test_the_fingerprints_of_taught_crops_survive_extending(model, examples):
    crops, labels = examples
    mine = model.teach(crops[:3], labels[:3])
    for number in range(3, 8):
        mine = mine.extend([crops[number]], [labels[number]])
    prints = {print_ for origin in mine.origins() for print_ in origin.sources}
    assert prints >= set(map(fingerprint, crops[:8]))
    assert len(list(mine.origins())) == len(list(model.teach(crops, labels).origins())) + 1


def another_sonar(crop):
    """The same scene on a dark ground, with coarse streaks across the beams."""
    streaks = np.random.default_rng(0).exponential(size=(len(crop), 1))
    return (255 * (crop / 255) ** 2.5 * streaks).clip(0, 255).astype("u1")


def test_another_sonar_gets_no_names_until_it_is_taught(taught, examples, unseen):
    mine, foreign = sp.load_model(taught), list(map(another_sonar, unseen[0]))
    assert {label for label, _ in mine.classify(foreign)} == {"unknown"}
    assert mine.probabilities(foreign).max() < 0.5
    rings = list(map(another_sonar, of_classes(examples, "ring")[0]))
    extended = mine.extend(rings, ["ring"] * len(rings))
    assert [domain.labels for domain in extended.head.card.domains][1:] == [("ring",)]
    answers = extended.classify(foreign)
    names = {(truth, label) for truth, (label, _) in zip(unseen[1], answers, strict=True)}
    assert ("ring", "ring") in names
    assert {label for _, label in names} <= {"ring", "unknown"}


@pytest.mark.parametrize(("gain", "offset"), [(0.5, 0), (1.4, 0), (1, 25), (1, -25)])
def test_a_change_of_gain_does_not_silence_a_model(taught, unseen, gain, offset):
    crops = [(crop * float(gain) + offset).clip(0, 255).astype("u1") for crop in unseen[0]]
    assert accuracy(sp.load_model(taught), crops, unseen[1]) >= 0.9


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["a"], "one label for each crop"),
        (["a", "Unknown"], "when no class fits"),
        (["a", ""], "must be text"),
        (["a", 3], "must be text"),
    ],
)
def test_bad_labels_are_refused(model, examples, labels, message):
    with pytest.raises(sp.SonarError, match=message):
        model.teach(examples[0][:2], labels)


def test_the_command_reports_on_held_out_groups(run, tmp_path, lesson_bag):
    run(
        "dataset", lesson_bag, write_dive(tmp_path / "other", seed=5, frames=6, gap=15), "-o", "set"
    )
    printed = run("teach", "set", "-o", "mine")
    assert float(re.search(r"Accuracy ([0-9.]+)% on held-out recordings", printed)[1]) > 70
    assert "Confusion" in printed
    assert sp.load_model("mine").labels == ["background", "crate", "ring", "wheel"]


def test_one_scene_gives_no_estimate(run, tmp_path, dive_bag, examples):
    run("dataset", dive_bag, "-o", "set")
    assert "Cannot estimate accuracy" in run("teach", "set", "-o", "mine")
    write_classes(tmp_path / "few", examples[0][:2], ["a", "b"])
    assert "more examples" in run("teach", "few", "-o", "mine", "--overwrite")
