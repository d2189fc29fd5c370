"""Rewrites of a stored ONNX graph: 8-bit weights in and out, cutting, and batch-norm folding."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from sonar_perception.errors import SonarError
from sonar_perception.records import Floats

Weights = dict[str, NDArray[Any]]

# A damaged graph may not parse, may name tensors that it lacks, or may give them other shapes.
GRAPH_ERRORS = (DecodeError, LookupError, ValueError, TypeError)

PACKED = ".int8"
SMALLEST_PACKED = 1024  # Smaller tensors save no space, and the stem is sensitive to rounding.
# Subgraphs can loop for ever, and these tensor lists could name other files.
REFUSED_ATTRIBUTES = (
    onnx.AttributeProto.GRAPH,
    onnx.AttributeProto.GRAPHS,
    onnx.AttributeProto.TENSORS,
    onnx.AttributeProto.SPARSE_TENSOR,
    onnx.AttributeProto.SPARSE_TENSORS,
)


def _array(tensor: onnx.TensorProto) -> NDArray[Any]:
    if tensor.data_location == onnx.TensorProto.EXTERNAL:
        raise SonarError("the graph keeps weights in another file, which a model may not do")
    return numpy_helper.to_array(tensor)


def to_int8(weight: Floats) -> tuple[NDArray[np.int8], Floats]:
    """Round a weight symmetrically, with one scale for each output channel."""
    rows = weight.reshape(len(weight), -1)
    scale = (np.maximum(np.abs(rows).max(axis=1), 1e-12) / 127).astype(np.float32)
    return np.rint(rows / scale[:, None]).astype(np.int8).reshape(weight.shape), scale


def per_channel(values: NDArray[Any], like: NDArray[Any]) -> NDArray[Any]:
    return values.reshape(-1, *[1] * (like.ndim - 1))


def attribute(node: onnx.NodeProto, name: str, default: object) -> Any:  # noqa: ANN401
    return next((helper.get_attribute_value(a) for a in node.attribute if a.name == name), default)


class Graph:
    """An ONNX graph with its weights as arrays, which makes it easy to rewrite."""

    def __init__(self, model: onnx.ModelProto) -> None:
        self.weights: Weights = {t.name: _array(t) for t in model.graph.initializer}
        self.nodes: list[onnx.NodeProto] = []
        for node in model.graph.node:
            if any(a.type in REFUSED_ATTRIBUTES for a in node.attribute):
                raise SonarError(f"the graph has a {node.op_type} node, which a model may not have")
            tensors = [_array(a.t) for a in node.attribute if a.HasField("t")]
            if floats := attribute(node, "value_floats", None):
                tensors = [np.array(floats, np.float32)]
            if node.op_type == "Constant" and tensors:
                self.weights[node.output[0]] = tensors[0]
            else:
                self.nodes.append(node)
        self.described = {value.name: value for value in model.graph.output}
        self.inputs = [value for value in model.graph.input if value.name not in self.weights]
        self.outputs = [value.name for value in model.graph.output]
        self.opsets = list(model.opset_import)
        self.ir_version = max(model.ir_version, 7)

    def cut(self, outputs: Sequence[str]) -> None:
        """Keep only what these tensors need."""
        needed = set(outputs)
        kept = []
        for node in reversed(self.nodes):
            if needed.intersection(node.output):
                needed.update(node.input)
                kept.append(node)
        self.nodes, self.outputs = kept[::-1], list(outputs)
        self.weights = {name: value for name, value in self.weights.items() if name in needed}

    def add_weight(self, name: str, value: NDArray[Any]) -> str:
        self.weights[name] = value
        return name

    def dequantiser(
        self, name: str, values: NDArray[Any], scale: Floats, axis: int = 0
    ) -> onnx.NodeProto:
        """Store integer weights, and return the node that makes `name` from them."""
        inputs = [self.add_weight(name + PACKED, values), self.add_weight(f"{name}.scale", scale)]
        zero = self.add_weight(f"{name}.zero", np.zeros(len(scale), values.dtype))
        return helper.make_node("DequantizeLinear", [*inputs, zero], [name], axis=axis)

    def pack_weights(self) -> None:
        """Store the large weights in 8 bits. The result is still a plain ONNX graph."""
        for name, weight in list(self.weights.items()):
            if weight.dtype == np.float32 and weight.ndim > 1 and weight.size >= SMALLEST_PACKED:
                del self.weights[name]
                self.nodes.insert(0, self.dequantiser(name, *to_int8(weight)))

    def unpack_weights(self) -> None:
        """Undo `pack_weights` once, because ONNX Runtime would do it on every call."""
        kept = []
        for node in self.nodes:
            if node.op_type == "DequantizeLinear" and node.input[0].endswith(PACKED):
                values, scale, _ = (self.weights.pop(name) for name in node.input)
                self.weights[node.output[0]] = values * per_channel(scale, values)
            else:
                kept.append(node)
        self.nodes = kept

    def readers(self) -> Counter[str]:
        return Counter([*self.outputs, *(name for node in self.nodes for name in node.input)])

    def fold_batch_norms(self) -> None:
        """Merge each batch norm into the convolution that feeds it alone."""
        makers = {node.output[0]: node for node in self.nodes}
        readers = self.readers()
        kept = []
        for node in self.nodes:
            feeder = makers.get(node.input[0]) if node.op_type == "BatchNormalization" else None
            if (
                feeder is None
                or feeder.op_type != "Conv"
                or readers[node.input[0]] > 1
                or not self.weights.keys() >= {*node.input[1:], *feeder.input[1:]}
            ):
                kept.append(node)
                continue
            self.fold_into(feeder, node)
        self.nodes = kept
        self.cut(self.outputs)

    def fold_into(self, conv: onnx.NodeProto, norm: onnx.NodeProto) -> None:
        """Make a convolution give what the batch norm after it gave."""
        gamma, beta, mean, variance = (self.weights[name] for name in norm.input[1:])
        gain = gamma / np.sqrt(variance + np.float32(attribute(norm, "epsilon", 1e-5)))
        weight = self.weights[conv.input[1]]
        bias = self.weights[conv.input[2]] if len(conv.input) > 2 else 0
        name = conv.output[0] = norm.output[0]
        conv.input[1:] = [
            self.add_weight(f"{name}.weight", weight * per_channel(gain, weight)),
            self.add_weight(f"{name}.bias", (bias - mean) * gain + beta),
        ]

    def serialise(self) -> bytes:
        graph = helper.make_graph(
            self.nodes,
            "sonar",
            self.inputs,
            [self.described.get(name, onnx.ValueInfoProto(name=name)) for name in self.outputs],
            [numpy_helper.from_array(value, name) for name, value in self.weights.items()],
        )
        model = helper.make_model(graph, opset_imports=self.opsets, ir_version=self.ir_version)
        content: bytes = model.SerializeToString()
        return content


def serialise_nodes(
    nodes: list[onnx.NodeProto], inputs: list[onnx.ValueInfoProto], output: str, weights: Weights
) -> bytes:
    """A small graph that is written by hand."""
    tensors = [numpy_helper.from_array(value, name) for name, value in weights.items()]
    graph = helper.make_graph(nodes, "sonar", inputs, [onnx.ValueInfoProto(name=output)], tensors)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=8)
    content: bytes = model.SerializeToString()
    return content


def read_graph(stored: bytes, outputs: Iterable[str] | None = None) -> Graph:
    """Open a stored graph with float weights, cut at `outputs` if they are given."""
    graph = Graph(onnx.load_model_from_string(stored))
    if outputs is not None:
        graph.cut(list(outputs))
    graph.unpack_weights()
    return graph
