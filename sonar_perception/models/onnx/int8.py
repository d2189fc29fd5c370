"""Int8 inference, from the same stored weights and the activation ranges in the model's card.

ONNX Runtime's own quantiser works through files and takes seconds, which a node cannot spend.
"""

from collections.abc import Mapping

import numpy as np
from onnx import NodeProto, helper

from sonar_perception.models.onnx.graphs import Graph, to_int8

Ranges = Mapping[str, tuple[float, float]]

CLAMPS = ("Relu", "Clip")  # An integer kernel does these as it rounds.


def quantise(graph: Graph, ranges: Ranges) -> None:
    """Round each tensor that has a range, and the weights of the convolutions between two.

    ONNX Runtime then fuses each such layer into an integer kernel.
    """
    scales: dict[str, np.float32] = {}
    nodes: list[NodeProto] = []
    rounded = {
        *ranges,
        *(n.input[0] for n in graph.nodes if n.op_type in CLAMPS and n.output[0] in ranges),
    }
    for node in without_pads(graph):
        if node.op_type == "Conv" and node.input[0] in scales and node.output[0] in rounded:
            values, weight_scale = to_int8(graph.weights.pop(node.input[1]))
            nodes.append(graph.dequantiser(node.input[1], values, weight_scale))
            if len(node.input) > 2:
                scale = weight_scale * scales[node.input[0]]
                bias = np.rint(graph.weights.pop(node.input[2]) / scale).clip(-(2**30), 2**30)
                nodes.append(graph.dequantiser(node.input[2], bias.astype(np.int32), scale))
        nodes.append(node)
        if (name := node.output[0]) in ranges:
            low, high = min(ranges[name][0], 0), max(ranges[name][1], 1e-6)
            scales[name] = np.float32((high - low) / 255)
            grid = [
                graph.add_weight(f"{name}.step", np.array(scales[name])),
                graph.add_weight(f"{name}.offset", np.array(round(-low / scales[name]), np.uint8)),
            ]
            node.output[0] = f"{name}.exact"
            nodes += [
                helper.make_node("QuantizeLinear", [node.output[0], *grid], [f"{name}.uint8"]),
                helper.make_node("DequantizeLinear", [f"{name}.uint8", *grid], [name]),
            ]
    graph.nodes = nodes
    graph.cut(graph.outputs)


def without_pads(graph: Graph) -> list[NodeProto]:
    """Move zero padding into the convolution after it, which would otherwise stay in floats."""
    pads = {node.output[0]: node for node in graph.nodes if node.op_type == "Pad"}
    for node in graph.nodes:
        if node.op_type == "Conv" and (pad := pads.get(node.input[0])):
            _, _, top, left, _, _, bottom, right = graph.weights[pad.input[1]].tolist()
            attribute = next(a for a in node.attribute if a.name == "pads")
            attribute.ints[:] = np.add(attribute.ints, (top, left, bottom, right)).tolist()
            node.input[0] = pad.input[0]
    return graph.nodes
