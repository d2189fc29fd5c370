import signal
import subprocess
import sys

import numpy as np
import pytest
import torch

import sonar_perception as sp
from sonar_perception.training.eager import eager_encoder
from sonar_perception.training.nets.layers import Conv
from sonar_perception.training.nets.registry import architecture_named, build_network

from helpers import write_classes

# Trainable parameters for 12 classes at 96x96, and each tap's channels and side.
NETWORKS = {
    "resnet20": (
        1_097_740,
        {"flatten_5": (128, 3), "activation_93": (128, 24), "activation_91": (128, 24)},
    ),
    "mobilenet": (
        3_317_004,
        {"conv_pw_11_relu": (512, 6), "conv_pw_12_relu": (1024, 3), "flatten_5": (1024, 3)},
    ),
    "densenet121": (
        1_764_748,
        {"conv5_block15_0_relu": (480, 3), "conv5_block16_0_relu": (496, 3), "avg_pool": (512, 1)},
    ),
    "squeezenet": (
        1_596_228,
        {"batch_norm_48": (512, 12), "batch_norm_49": (512, 6), "batch_norm_50": (12, 6)},
    ),
    "minixception": (63_636, {"add_18": (32, 24), "add_19": (64, 12), "conv2d_35": (12, 6)}),
}


@pytest.mark.parametrize("name", NETWORKS)
def test_networks_have_the_papers_sizes(name):
    network, (count, taps) = (
        build_network(name, architecture_named(name).width, 96, 12).eval(),
        NETWORKS[name],
    )
    assert sum(parameter.numel() for parameter in network.parameters()) == count
    found = network(torch.zeros(1, 1, 96, 96))
    assert {tap: found[tap].numel() for tap in taps} == {
        tap: c * side**2 for tap, (c, side) in taps.items()
    }


@pytest.mark.parametrize(
    "name", [*(f"{network}-48" for network in NETWORKS), "autoencoder-32", "default"]
)
def test_stored_weights_give_the_same_features_in_torch(name, examples):
    model, crops = sp.load_model(name), examples[0][:4]
    ours, theirs = model.embed(crops), eager_encoder(model.encoder)(crops)[model.taps[0]]
    assert np.linalg.norm(ours - theirs) < (
        0.1 if model.encoder.card.int8_ranges else 1e-3
    ) * np.linalg.norm(theirs)


def test_a_killed_run_resumes_to_the_same_model(run, tmp_path, examples):
    write_classes(tmp_path / "set", *examples)
    arguments = [
        "train",
        "set",
        "--network",
        "minixception-32",
        "--epochs",
        "40",
        "--threads",
        "1",
        "--device",
        "cpu",
    ]
    command = [sys.executable, "-m", "sonar_perception", *arguments, "-o", "resumed"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if line.startswith("epoch 2/"))
        process.send_signal(signal.SIGKILL)
    assert not (tmp_path / "resumed").exists()
    run(*arguments, "-o", "resumed")
    assert "resuming after epoch" in run.stderr
    run(*arguments, "-o", "unbroken")
    resumed = sp.load_model("resumed")
    assert resumed.digest == sp.load_model("unbroken").digest
    assert resumed.encoder.card.provenance.recipe["epochs"] == 40


def test_a_shipped_model_is_fine_tuned_to_new_classes(run, tmp_path, examples):
    write_classes(tmp_path / "set", *examples)
    run(
        "train",
        "set",
        "--start",
        "minixception-32",
        "--epochs",
        40,
        "--threads",
        1,
        "--split",
        "none",
        "-o",
        "mine",
    )
    mine = sp.load_model("mine")
    assert np.mean([p.label for p in mine.classify(examples[0])] == np.array(examples[1])) > 0.9
    assert "CC BY-NC-SA" in mine.encoder.card.provenance.licence


def test_the_detector_is_fine_tuned_on_a_users_boxes(run, lesson_bag, taught, dive, monkeypatch):
    monkeypatch.setattr("sonar_perception.training.detector.TILES_PER_EPOCH", 160)
    run(
        "train",
        lesson_bag,
        "--network",
        "detector",
        "--start",
        taught,
        "--epochs",
        1,
        "--threads",
        1,
        "-o",
        "mine",
    )
    mine, base = sp.load_model("mine"), sp.load_model(taught)
    assert mine.labels == base.labels
    assert mine.detector.graph != base.detector.graph
    frame, boxes = dive[0]
    assert {d.label for d in sp.Pipeline(mine).process(frame)} >= {label for _, label in boxes}


@pytest.mark.parametrize("channels", [4, 8, 12])
def test_a_narrow_shortcut_trains_on_several_threads(channels):
    threads = torch.get_num_threads()
    torch.set_num_threads(2)
    shortcut = Conv(channels, 8, 1, 2).to(memory_format=torch.channels_last)
    try:
        for count in range(2, 40):
            maps = torch.randn(count, channels, 32, 32).to(memory_format=torch.channels_last)
            shortcut.train().zero_grad()
            output = shortcut(maps)
            output.sum().backward()
            expected = maps[..., ::2, ::2].sum((0, 2, 3))
            torch.testing.assert_close(
                shortcut.weight.grad[0, :, 0, 0], expected, atol=0.01, rtol=0
            )
            torch.testing.assert_close(shortcut.eval()(maps), output)
    finally:
        torch.set_num_threads(threads)
