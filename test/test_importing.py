import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

import sonar_perception as sp

from helpers import write_classes


def write_network(path, shape):
    """Its `flat` tensor is its input. A fixed batch of one is also written into the reshape."""
    target = numpy_helper.from_array(np.array([1 if shape[0] == 1 else 0, -1]), "target")
    nodes = [
        helper.make_node("Reshape", ["crops", "target"], ["flat"]),
        helper.make_node("Relu", ["flat"], ["out"]),
    ]
    inputs = [helper.make_tensor_value_info("crops", TensorProto.FLOAT, shape)]
    outputs = [helper.make_tensor_value_info("out", TensorProto.FLOAT, [shape[0], None])]
    graph = helper.make_graph(nodes, "theirs", inputs, outputs, [target])
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8), path
    )


@pytest.mark.parametrize(
    ("shape", "channel_axis"), [(["n", 3, 16, 16], 1), ([1, 16, 16, 3], 3), (["n", 3, "h", "w"], 1)]
)
def test_an_imported_network_gets_its_own_normalisation(run, shape, channel_axis):
    write_network("theirs.onnx", shape)
    run(
        "models",
        "import",
        "theirs.onnx",
        "-o",
        "mine",
        "--size",
        16,
        "--mean",
        "10,20,30",
        "--std",
        2,
        "--tap",
        "flat",
    )
    crops = np.random.default_rng(0).integers(256, size=(3, 16, 16), dtype="u1")
    expected = np.stack([(crops - float(mean)) / 2 for mean in (10, 20, 30)], channel_axis)
    np.testing.assert_allclose(sp.load_model("mine").embed(crops), expected.reshape(3, -1))


def test_an_imported_network_teaches_transfers_and_detects(run, tmp_path, examples, dive_bag):
    write_network("theirs.onnx", [1, 1, 16, 16])
    write_classes(tmp_path / "set", *examples)
    run("models", "import", "theirs.onnx", "-o", "base")
    run("teach", "set", "--model", "base", "-o", "mine")
    assert "base" in run("transfer", "set", "--model", "base", "--draws", 1, "--jobs", 1)
    assert "ring" in run("classify", dive_bag, "--model", "mine")


def test_what_cannot_be_imported_is_explained(run, tmp_path):
    write_network("open.onnx", ["n", 3, "h", "w"])
    assert "--size" in run.fails("models", "import", "open.onnx", "-o", "mine")
    assert "flat, out" in run.fails("models", "import", "open.onnx", "-o", "mine", "--tap", "x")
    (tmp_path / "keras.h5").write_text("not ONNX")
    assert "cannot import" in run.fails("models", "import", "keras.h5", "-o", "mine")


@pytest.mark.parametrize(
    ("content", "advice"),
    [
        (b"\x89HDF\r\n\x1a\n" + bytes(99), "TF_USE_LEGACY_KERAS=1"),
        (b"PK\x03\x04" + bytes(99), "export it to ONNX first"),
        (b"\xff" * 99, "cannot import net.bin"),
    ],
)
def test_a_file_of_another_format_is_named_for_what_it_is(run, tmp_path, content, advice):
    (tmp_path / "net.bin").write_bytes(content)
    assert advice in run.fails("models", "import", "net.bin", "-o", "mine")
