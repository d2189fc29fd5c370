"""Any single-input ONNX image network as an encoder."""

from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np
import onnx
from onnx import TensorProto, helper, inliner
from onnx.checker import ValidationError

from sonar_perception.errors import SonarError, blamed_on
from sonar_perception.models.card import EncoderCard, Provenance
from sonar_perception.models.encoder import Encoder
from sonar_perception.models.onnx.graphs import GRAPH_ERRORS, Graph
from sonar_perception.models.onnx.runtime import SESSION_ERRORS, Runtime
from sonar_perception.records import Grey

TAPS_SHOWN = 12
HDF5_MAGIC, ZIP_MAGIC = b"\x89HDF\r\n\x1a\n", b"PK\x03\x04"


def _refuse_other_formats(path: Path) -> None:
    with path.open("rb") as file:
        start = file.read(len(HDF5_MAGIC))
    if start == HDF5_MAGIC:
        raise SonarError(
            "it is an HDF5 file, as Keras saves, and not ONNX. Convert it with tf2onnx, using the "
            "tf-keras package and TF_USE_LEGACY_KERAS=1; then import it with the --mean that it "
            "was trained with. docs/importing.md has the commands"
        )
    if start.startswith(ZIP_MAGIC):
        raise SonarError("it is a zip file, as PyTorch and Keras 3 save: export it to ONNX first")


def import_encoder(
    path: Path,
    size: int | None,
    mean: Sequence[float],
    deviation: Sequence[float],
    taps: Sequence[str],
) -> Encoder:
    """The network gets `(grey level - mean) / deviation` in each of its channels."""
    with blamed_on(f"cannot import {path}", *GRAPH_ERRORS, *SESSION_ERRORS, ValidationError):
        _refuse_other_formats(path)
        graph = Graph(inliner.inline_local_functions(onnx.load(path, format="protobuf")))
        known = [name for node in graph.nodes for name in node.output]
        if missing := [tap for tap in taps if tap not in known]:
            raise SonarError(
                f"it has no tensor {missing[0]!r}; "
                f"its last ones are {', '.join(known[-TAPS_SHOWN:])}"
            )
        graph.cut(taps or graph.outputs)
        size = _take_crops(graph, size, mean, deviation)
        stored = graph.serialise()
        crop = np.random.default_rng(0).integers(256, size=(size, size), dtype=np.uint8)
        session = Runtime().load(stored, graph.outputs, {})
        tensors = session.run(None, {"crops": np.array([[crop]], np.float32)})
        card = EncoderCard(
            architecture="imported",
            size=size,
            taps={
                name: tensor.shape[tensor.shape[:1] == (1,) :]
                for name, tensor in zip(graph.outputs, tensors, strict=True)
            },
            provenance=Provenance(data=f"imported from {path.name}"),
            normalisation=f"subtract {list(mean)}, divide by {list(deviation)}",
            parameters=sum(weight.size for weight in graph.weights.values()),
        )
        msgspec.convert(msgspec.to_builtins(card), EncoderCard)  # The limits that loading applies.
        if not _takes_batches(Encoder(card, stored, Runtime()), crop):
            card = msgspec.structs.replace(card, takes_batches=False)
        encoder = Encoder(card, stored, Runtime())
        encoder.run([crop], card.taps)
        return encoder


def _take_crops(
    graph: Graph, size: int | None, mean: Sequence[float], deviation: Sequence[float]
) -> int:
    """Put the normalisation in front of the graph's own input, and return the crops' side."""
    if len(graph.inputs) != 1 or len(graph.inputs[0].type.tensor_type.shape.dim) != 4:
        raise SonarError("expected one input, shaped (n, C, H, W) or (n, H, W, C)")
    own, tensor = graph.inputs[0].name, graph.inputs[0].type.tensor_type
    _, *axes = (axis.dim_value for axis in tensor.shape.dim)
    channels_last = axes[0] not in (1, 3)
    channels, height, width = np.roll(axes, channels_last).tolist()
    if channels not in (1, 3):
        raise SonarError(f"its input is shaped {axes}, and needs 1 or 3 channels")
    sides = {side for side in (height, width, size) if side}
    if len(sides) != 1:
        raise SonarError(
            f"its input is {width or 'any'}x{height or 'any'}: it needs one square --size"
        )
    if (
        not {len(mean), len(deviation)} <= {1, channels}
        or not np.isfinite([*mean, *deviation]).all()
        or 0 in deviation
    ):
        raise SonarError(f"mean and std each need 1 or {channels} numbers, and std cannot be 0")
    for node in graph.nodes:
        node.input[:] = ["import.input" if name == own else name for name in node.input]
    shift, scale = (
        graph.add_weight(
            f"import.{name}", np.full(channels, values, np.float32).reshape(1, -1, 1, 1)
        )
        for name, values in (("mean", mean), ("deviation", deviation))
    )
    graph.nodes[:0] = [
        helper.make_node("Sub", ["crops", shift], ["import.centred"]),
        helper.make_node("Div", ["import.centred", scale], ["import.scaled"]),
        helper.make_node(
            "Transpose",
            ["import.scaled"],
            ["import.laid"],
            perm=(0, 2, 3, 1) if channels_last else range(4),
        ),
        helper.make_node("Cast", ["import.laid"], ["import.input"], to=tensor.elem_type),
    ]
    side = int(sides.pop())
    graph.inputs = [helper.make_tensor_value_info("crops", TensorProto.FLOAT, ["n", 1, side, side])]
    graph.described = {}
    return side


def _takes_batches(encoder: Encoder, crop: Grey) -> bool:
    """Many exports fix the batch at one. Some then fail on more, and others mix the crops up."""
    crops, taps = [crop, crop.T // 2, crop[::-1]], encoder.card.taps
    try:
        together, alone = encoder.run(crops, taps), encoder.run(crops[1:2], taps)
    except SonarError:
        return False
    return all(
        np.allclose(together[tap][1], alone[tap][0], atol=1e-3 * np.abs(alone[tap]).max())
        for tap in taps
    )
