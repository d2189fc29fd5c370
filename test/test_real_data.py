"""The public data sets, and the figures that the docs give for them."""

import json
import shutil

import numpy as np
import pytest

import sonar_perception as sp
from sonar_perception.datasets import turntable, watertank
from sonar_perception.datasets.public import open_split
from sonar_perception.datasets.store import read_dataset
from sonar_perception.evaluation import few_shot
from sonar_perception.models.catalogue import pixel_model
from sonar_perception.models.onnx.runtime import Runtime
from sonar_perception.reproduce import paper
from sonar_perception.sonar.crops import resize

from helpers import write_images


@pytest.fixture(scope="module")
def shuffled(debris):
    return open_split(debris / turntable.FOLDER, "shuffled")


def test_the_papers_split_is_reproduced(shuffled):
    assert (len(shuffled.train), len(shuffled.test)) == (1505, 645)
    assert resize(shuffled.train.crops, 96).mean() == pytest.approx(84.513, abs=0.001)
    assert few_shot.full_svm_accuracy(pixel_model(32, Runtime()), shuffled) == pytest.approx(
        0.933, abs=0.001
    )


def test_raw_pixels_fall_in_time_order(debris):
    ordered = open_split(debris / turntable.FOLDER)
    assert few_shot.full_svm_accuracy(pixel_model(32, Runtime()), ordered) == pytest.approx(
        0.786, abs=0.001
    )


@pytest.mark.parametrize("network", paper.NETWORKS)
def test_classifiers_reach_table_two(network, shuffled):
    sample = shuffled._replace(test=shuffled.test.subset(range(0, len(shuffled.test), 6)))
    for size, printed in zip(paper.SIZES, paper.ACCURACY[network], strict=True):
        model = sp.load_model(f"{network}-{size}")
        origin = model.encoder.card.provenance
        assert few_shot.accuracy_of(model, sample) >= origin.accuracy - 0.05
        assert 100 * origin.accuracy >= max(95, printed - 1.5)
        assert origin.accuracy >= origin.float_accuracy - 0.003
    model = sp.load_model(f"{network}-48")
    assert few_shot.accuracy_of(model, shuffled) == pytest.approx(
        model.encoder.card.provenance.accuracy, abs=0.004
    )


def test_turntable_crops_come_back_from_bags(run, tmp_path, shuffled):
    crops = {
        label: [e.crop for e in shuffled.test.examples if e.label == label]
        for label in ("can", "valve")
    }
    for label, images in crops.items():
        run("pack", write_images(tmp_path / "images" / label, images), "-o", label)
    (tmp_path / "list.yaml").write_text(
        "- {source: can, label: can}\n- {source: valve, label: valve}"
    )
    run("dataset", "list.yaml", "-o", "set")
    data = read_dataset(tmp_path / "set")
    expected = [(crop.tobytes(), label) for label, images in crops.items() for crop in images]
    assert [(example.crop.tobytes(), example.label) for example in data.examples] == expected


def test_watertank_boxes_come_back_from_a_bag(run, tmp_path, debris):
    frames = sorted(
        watertank.load_frames(debris, "test")[::8], key=lambda f: int(f.name.split("-")[-1])
    )
    (tmp_path / "images").mkdir()
    for frame in frames:
        shutil.copy(debris / watertank.FRAMES / "Images" / f"{frame.name}.png", "images")
    run("pack", "images", "--boxes", debris / watertank.FRAMES / "BoxAnnotations", "-o", "bag")
    run("dataset", "bag", "--ignore", "wall", "--backgrounds", 0, "-o", "set")
    cut, expected = read_dataset(tmp_path / "set"), watertank.object_crops(frames)
    assert [(e.crop.tobytes(), e.label.lower()) for e in cut.examples] == [
        (e.crop.tobytes(), e.label) for e in expected.examples
    ]
    run("dataset", "bag", "--label", "a", "--roi", "100,200,96,64", "-o", "fixed")
    np.testing.assert_array_equal(
        read_dataset(tmp_path / "fixed").crops, [f.image[200:264, 100:196] for f in frames]
    )

    run("evaluate", "bag", "--ignore", "wall", "-o", "report")
    figures = {
        row["figure"]: row["value"]
        for row in json.loads((tmp_path / "report/report.json").read_text())["summary"]["rows"]
    }
    assert figures["AP, any class"] > 0.7


def test_the_default_model_beats_raw_pixels_on_unseen_scenes(debris, model):
    split = watertank.scene_split(debris)
    ours, pixels = (
        np.mean(few_shot.taught_accuracies(m, split)) for m in (model, sp.load_model("pixels"))
    )
    assert ours > pixels + 0.05
