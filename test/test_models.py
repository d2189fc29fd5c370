"""What every model promises, shipped or stored by a user."""

import copy
import json
import shutil
import zipfile
from dataclasses import replace

import msgspec
import numpy as np
import pytest

import sonar_perception as sp
from sonar_perception.datasets.store import read_dataset
from sonar_perception.models.card import Provenance
from sonar_perception.models.catalogue import shipped_models
from sonar_perception.models.onnx.channels_last import keep_channels_last
from sonar_perception.models.onnx.graphs import read_graph
from sonar_perception.models.onnx.int8 import fold_for_integers, quantise
from sonar_perception.models.onnx.runtime import Runtime
from sonar_perception.reproduce import paper
from sonar_perception.sonar.crops import resize

from helpers import FIXTURES

NAMES = (*paper.CLASSIFIERS, *paper.AUTOENCODERS, "default", "general")


def test_all_the_models_ship_within_their_sizes():
    sizes = {name: path.stat().st_size / 1e6 for name, path in shipped_models().items()}
    assert sizes.keys() == set(NAMES)
    assert max(sizes.pop("default"), sizes.pop("general")) <= 3
    assert max(sizes.values()) <= 8
    assert sum(sizes.values()) <= 60


@pytest.mark.parametrize("name", [*NAMES, "pixels"])
def test_features_do_not_depend_on_the_batch(name, examples):
    model, crops = sp.load_model(name), [examples[0][0], examples[0][1][:9, :30]]
    features = model.embed(crops)
    assert features.dtype == np.float32
    assert np.abs(features[0] - features[1]).max() > 0
    np.testing.assert_allclose(
        model.embed(crops[1:])[0], features[1], atol=0.02 * np.abs(features).max()
    )
    assert model.embed([]).shape == (0, features.shape[1])
    if model.labels:
        np.testing.assert_allclose(model.probabilities(crops).sum(axis=1), 1, atol=1e-4)


def test_every_layer_of_table_three_is_a_tap_and_the_best_is_the_default():
    for name in {name for name, _ in paper.WATERTANK}:
        taps = [tap for model, tap in paper.WATERTANK if model == name]
        found = sp.load_model(name).taps
        assert set(taps) <= set(found)
        assert found[0] == max(taps, key=lambda tap: paper.WATERTANK[name, tap][-1])


@pytest.mark.parametrize(
    "crop", [np.zeros((8, 8), "f4"), np.zeros((8, 8, 3), "u1"), np.zeros((0, 8), "u1")]
)
def test_a_crop_that_is_not_grey_is_refused(model, crop):
    with pytest.raises(sp.SonarError, match="grey uint8"):
        model.embed([crop])


def test_wrong_names_list_the_right_ones(model, examples):
    with pytest.raises(sp.SonarError, match="resnet20-96"):
        sp.load_model("resnet")
    with pytest.raises(sp.SonarError, match="choose from features"):
        model.embed(examples[0], tap="nope")


def test_cuda_fails_clearly_without_a_gpu():
    import onnxruntime

    if "CUDAExecutionProvider" in onnxruntime.get_available_providers():
        pytest.skip("this ONNX Runtime has CUDA")
    with pytest.raises(sp.SonarError, match="needs a GPU build of ONNX Runtime"):
        sp.load_model(device="cuda")


def test_version_one_files_still_open():
    model, data = sp.load_model(FIXTURES / "model-v1.sonar"), read_dataset(FIXTURES / "dataset-v1")
    assert model.labels == sorted(data.classes) == ["crate", "ring", "wheel"]
    assert all(example.group and example.recording for example in data.examples)
    assert [prediction.label for prediction in model.classify(data.crops)] == data.labels
    expected = json.loads((FIXTURES / "model-v1.json").read_text())
    np.testing.assert_allclose(model.probabilities(data.crops), expected, atol=0.02)


def rewritten(path, change):
    with zipfile.ZipFile(FIXTURES / "model-v1.sonar") as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            new.writestr(name, change(name, old.read(name)))
    return path


def test_files_from_a_newer_version_are_refused(tmp_path):
    newer = rewritten(
        tmp_path / "m", lambda _, content: content.replace(b'"format": 1', b'"format": 99')
    )
    with pytest.raises(sp.SonarError, match="has format 99, and this release reads"):
        sp.load_model(newer)
    data = shutil.copytree(FIXTURES / "dataset-v1", tmp_path / "set")
    (data / "manifest.json").write_text('{"format": 99, "crops": 5}')
    with pytest.raises(sp.SonarError, match="has format 99, and this release reads"):
        read_dataset(data)


def test_a_head_that_would_overflow_is_refused(model, tmp_path):
    centres = replace(model.head.centres, coefficients=model.head.centres.coefficients * 1e36)
    replace(model, head=replace(model.head, centres=centres)).save("m")
    with pytest.raises(sp.SonarError, match="huge"):
        sp.load_model("m")


def test_a_graph_cannot_read_other_files():
    import onnx

    from sonar_perception.models.onnx.graphs import Graph

    graph = onnx.load_model_from_string(sp.load_model("minixception-32").encoder.graph)
    onnx.external_data_helper.set_external_data(graph.graph.initializer[0], "../secret")
    with pytest.raises(sp.SonarError, match="another file"):
        Graph(graph)


def test_the_models_command(run):
    assert len(run("models").splitlines()) == len(NAMES) + 1
    shown = run("models", "show", "resnet20-96")
    assert all(word in shown for word in ("flatten_5", "shuffled", "CC BY-NC-SA", "mean: 84.51"))


def test_a_licence_follows_from_the_parts(model, examples):
    def under(part, licence):
        origin = Provenance(data="x", licence=licence)
        changed = copy.copy(part)
        changed.card = msgspec.structs.replace(part.card, provenance=origin)
        return changed

    free = sp.Model(
        "free", under(model.encoder, "Apache-2.0"), None, under(model.detector, "Apache-2.0")
    )
    assert free.teach(*examples).licence == "Apache-2.0"
    assert free.with_detector(under(model.detector, "CC BY-NC")).licence == "CC BY-NC"
    assert replace(free, head=model.head).extend(*examples).licence.startswith("CC BY-NC-SA 4.0")
    assert (
        replace(free, encoder=under(model.encoder, "")).licence == "none stated for the encoder (x)"
    )


def answer(graph, pixels):
    return Runtime().session(graph.serialise()).run(None, {graph.inputs[0].name: pixels})[0]


def noise(*shape):
    return np.random.default_rng(0).integers(256, size=shape).astype(np.float32)


@pytest.mark.parametrize(
    ("part", "output", "shape", "replaced"),
    [("detector", "cells", (1, 1, 64, 96), "Resize"), ("encoder", "shape", (3, 1, 64, 64), "Conv")],
)
def test_channels_last_gives_the_same_values(part, output, shape, replaced):
    network = getattr(sp.load_model("general"), part)
    graph = read_graph(network.graph, [output])
    graph.fold_batch_norms()
    quantise(graph, network.card.int8_ranges)
    expected, before = answer(graph, noise(*shape)), [node.op_type for node in graph.nodes]
    keep_channels_last(graph)
    assert [node.op_type for node in graph.nodes].count(replaced) < before.count(replaced)
    np.testing.assert_allclose(answer(graph, noise(*shape)), expected, atol=1e-4)


@pytest.mark.parametrize("name", ["squeezenet-96", "densenet121-96"])
def test_lone_batch_norms_and_pools_run_in_int8_and_stay_near_the_floats(name, examples):
    model, crops = sp.load_model(name), examples[0][:4]
    pixels, tap = resize(crops, 96).astype(np.float32), model.taps[0]
    graph = read_graph(model.encoder.graph, [tap])
    exact = answer(graph, pixels)
    graph.fold_batch_norms()
    fold_for_integers(graph)
    np.testing.assert_allclose(answer(graph, pixels), exact, atol=1e-3)
    quantise(graph, model.encoder.card.int8_ranges)
    left = [node.op_type for node in graph.nodes]
    assert left.count("BatchNormalization") <= 1  # The tap's own may answer in floats.
    assert "AveragePool" not in left
    error = model.embed(crops) - exact.reshape(len(crops), -1)
    assert 0 < np.linalg.norm(error) < 0.15 * np.linalg.norm(exact)
