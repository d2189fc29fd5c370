import re
import signal
import subprocess
import sys

import numpy as np
import pytest
import torch

import sonar_perception as sp
from sonar_perception.boxes import pairwise_iou
from sonar_perception.errors import SonarError
from sonar_perception.evaluation.detection import Found, ScoredFrame, average_precision
from sonar_perception.records import LabelledBox
from sonar_perception.simulation.random_frames import Picture, random_frame
from sonar_perception.training.detection_loss import cell_targets
from sonar_perception.training.detector import NEW_DESIGN
from sonar_perception.training.eager import eager_encoder
from sonar_perception.training.export import import_weights
from sonar_perception.training.muon import orthogonalised
from sonar_perception.training.nets.compact import standardised
from sonar_perception.training.nets.layers import Conv
from sonar_perception.training.nets.registry import (
    architecture_named,
    build_detector,
    build_network,
)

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


def test_a_missing_or_misshapen_weight_is_an_error():
    stored = sp.load_model("minixception-32").encoder.graph
    with pytest.raises(SonarError, match=r"has no weight classifier\S* shaped \(3, "):
        import_weights(build_network("minixception", 16, 32, 3), stored)
    with pytest.raises(SonarError, match="has no weight stem"):
        import_weights(build_detector(NEW_DESIGN), stored)


@pytest.fixture
def short_epochs(monkeypatch):
    monkeypatch.setattr("sonar_perception.training.detector.TILES_PER_EPOCH", 160)
    monkeypatch.setattr("sonar_perception.training.threshold.VALIDATION_FRAMES", 30)
    monkeypatch.setattr("sonar_perception.training.calibration.SAMPLES", 32)
    monkeypatch.setattr("sonar_perception.training.compact.PAIRS_PER_EPOCH", 640)
    monkeypatch.setattr("sonar_perception.training.compact.DISTILLED_PER_EPOCH", 64)


def ap_of(detector, pictures):
    scored = []
    for image, boxes in pictures:
        found = [
            Found(box, "", score) for box, score in zip(*detector.propose(image, 0.05), strict=True)
        ]
        scored.append(ScoredFrame([LabelledBox(box, "") for box in boxes], found))
    return average_precision(scored)


@pytest.mark.usefixtures("short_epochs")
def test_a_fine_tuned_detector_learns_a_users_boxes_and_forgets_nothing(
    run, lesson_bag, taught, dive
):
    # Thirty steps stand for 2,500, so they are larger.
    options = "--network detector --epochs 3 --learning-rate 0.0015 --threads 1 --ignore ring"
    run("train", lesson_bag, "--start", taught, "-o", "mine", *options.split())
    mine, base = sp.load_model("mine"), sp.load_model(taught)
    assert mine.labels == base.labels
    assert mine.detector.card.provenance.started_from == base.detector.card.provenance

    def score_of(model, wanted):
        boxes, scores = model.detector.propose(dive[0][0].image, 0.02)
        theirs = [box for box, label in dive[0][1] if label == wanted]
        return (scores * (pairwise_iou(theirs, boxes) > 0.5)).max()

    assert score_of(mine, "ring") < score_of(base, "ring") - 0.1
    assert score_of(mine, "wheel") > 0.5
    assert mine.detector.card.threshold == 0.45
    random = np.random.default_rng(5)
    others = [(p.image, p.boxes[p.clarity > 0]) for p in (random_frame(random) for _ in range(60))]
    assert ap_of(mine.detector, others) > ap_of(base.detector, others) - 0.06


@pytest.mark.usefixtures("short_epochs")
def test_a_detector_trains_from_simulation_alone(run):
    run("train", "--network", "detector", "--recipe", "detector", "--epochs", 1, "-o", "new")
    card = sp.load_model("new").detector.card
    assert (card.stride, card.views, card.levelled) == (NEW_DESIGN.stride, NEW_DESIGN.views, True)
    assert (card.provenance.licence, card.provenance.started_from) == ("Apache-2.0", None)


class PoolingTeacher:
    """In place of ResNet-50, which is a download: each cell's own standardised pixels."""

    def __init__(self, device):
        pass

    def features(self, crops, grid):
        small = torch.nn.functional.adaptive_avg_pool2d(standardised(crops.float()), 8 * grid)
        return torch.nn.functional.pixel_unshuffle(small, 8).permute(0, 2, 3, 1)


@pytest.mark.usefixtures("short_epochs")
@pytest.mark.parametrize("data", [[], ["set", "--split", "none"]])
def test_the_compact_encoder_trains(run, tmp_path, examples, monkeypatch, data):
    monkeypatch.setattr("sonar_perception.training.teacher.Teacher", PoolingTeacher)
    write_classes(tmp_path / "set", *examples)
    run("train", *data, "--network", "compact-32", "--width", 16, "--epochs", 3, "-o", "mine")
    first, *_, last = map(float, re.findall(r"loss (\S+)", run.stderr))
    assert last < 0.85 * first
    mine, (crops, labels) = sp.load_model("mine"), examples
    assert (mine.encoder.card.size, mine.encoder.card.width) == (32, 16)
    assert mine.licence == "Apache-2.0"
    answers = mine.teach(crops[::2], labels[::2]).classify(crops[1::2])
    assert np.mean([answer.label for answer in answers] == np.array(labels[1::2])) > 0.7
    assert not list(tmp_path.glob("cache/**/*.safetensors"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--network detector --width 8", "--width has no effect on the detector"),
        ("--network detector --ignore wall", "--ignore has no effect on simulation alone"),
        ("--network compact --recipe paper", "the recipe paper is for another network"),
        ("--network compact-40", "a multiple of 16, not 40"),
        ("--network resnet20-32", "trains on one data set, not 0"),
    ],
)
def test_options_that_do_not_suit_the_network_are_refused(run, options, message):
    assert message in run.fails("train", *options.split(), "-o", "mine")


def test_cells_are_taught_their_box_and_an_unclear_box_counts_neither_way():
    boxes = np.array([[20.0, 28, 48, 32], [100, 100, 40, 40]])
    targets = cell_targets(Picture(np.zeros((160, 160), np.uint8), boxes, np.array([0.8, 0])), 8)
    centreness, _, clarity, *distances = targets[:, 5, 5]  # The cell around (44, 44).
    assert [centreness, clarity, *distances] == pytest.approx([1, 0.8, 24, 16, 24, 16])
    assert targets[:2, 15, 15].tolist() == [0, 0]
    assert targets[:2, 0, 19].tolist() == [0, 1]


def test_muon_evens_out_the_singular_values():
    matrix = torch.randn(40, 6, generator=torch.manual_seed(0)) * torch.logspace(-1, 0.5, 6)
    assert torch.linalg.svdvals(orthogonalised(matrix)).tolist() == pytest.approx([1] * 6, abs=0.35)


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
