"""Int8 inference, from the same stored weights and the activation ranges in the model's card.

ONNX Runtime's own quantiser works through files and takes seconds, which a node cannot spend.
"""

from collections.abc import Mapping

import numpy as np
from onnx import NodeProto, helper

from sonar_perception.models.onnx.graphs import Graph, attribute, to_int8

Ranges = Mapping[str, tuple[float, float]]

CLAMPS = ("Relu", "Clip")  # An integer kernel does these as it rounds.


def quantise(graph: Graph, ranges: Ranges) -> None:
    """Round each tensor that has a range, and the weights of the convolutions between two.

    ONNX Runtime then fuses each such layer into an integer kernel.
    """
    fold_for_integers(graph)
    scales: dict[str, np.float32] = {}
    nodes: list[NodeProto] = []
    rounded = {
        *ranges,
        *(n.input[0] for n in graph.nodes if n.op_type in CLAMPS and n.output[0] in ranges),
    }
    for node in graph.nodes:
        is_between = bool(node.input) and node.input[0] in scales and node.output[0] in rounded
        if node.op_type == "BatchNormalization" and is_between:
            node.CopyFrom(_as_convolution(graph, node))
        if node.op_type == "Conv" and is_between:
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


def _as_convolution(graph: Graph, norm: NodeProto) -> NodeProto:
    """A batch norm has no integer kernel, but a depthwise 1x1 convolution has."""
    channels = len(graph.weights[norm.input[1]])
    ones = graph.add_weight(f"{norm.output[0]}.ones", np.ones((channels, 1, 1, 1), np.float32))
    conv = helper.make_node("Conv", [norm.input[0], ones], norm.output, group=channels)
    graph.fold_into(conv, norm)
    return conv


def fold_for_integers(graph: Graph) -> None:
    """Merge into convolutions what has no quick integer kernel. The values stay the same."""
    _fold_pads(graph)
    _fold_average_pools(graph)
    graph.cut(graph.outputs)


def _fold_average_pools(graph: Graph) -> None:
    """A 1x1 convolution and a 2x2 mean are one 2x2 convolution, with as many products."""
    makers = {node.output[0]: node for node in graph.nodes}
    for pool in (node for node in graph.nodes if node.op_type == "AveragePool"):
        conv = makers.get(pool.input[0])
        halves = attribute(pool, "kernel_shape", None) == attribute(pool, "strides", None) == [2, 2]
        is_unpadded = not (any(attribute(pool, "pads", ())) or attribute(pool, "ceil_mode", 0))
        if conv and halves and is_unpadded and is_pointwise(graph, conv):
            [name], (weight, *biases) = pool.output, (graph.weights[n] for n in conv.input[1:])
            inputs = [
                conv.input[0],
                graph.add_weight(f"{name}.weight", np.tile(weight / 4, (2, 2))),
                *(graph.add_weight(f"{name}.bias", bias) for bias in biases),
            ]
            pool.CopyFrom(helper.make_node("Conv", inputs, [name], strides=[2, 2]))


def is_pointwise(graph: Graph, node: NodeProto) -> bool:
    """Whether it is a convolution in floats that only mixes each pixel's channels."""
    if node.op_type != "Conv" or (weight := graph.weights.get(node.input[1])) is None:
        return False
    plain = {"strides": [1, 1], "pads": [0, 0, 0, 0], "group": 1}
    return weight.shape[2:] == (1, 1) and all(attribute(node, k, v) == v for k, v in plain.items())


def _fold_pads(graph: Graph) -> None:
    pads = {node.output[0]: node for node in graph.nodes if node.op_type == "Pad"}
    for node in graph.nodes:
        if node.op_type == "Conv" and (pad := pads.get(node.input[0])):
            _, _, top, left, _, _, bottom, right = graph.weights[pad.input[1]].tolist()
            own = next(a for a in node.attribute if a.name == "pads")
            own.ints[:] = np.add(own.ints, (top, left, bottom, right)).tolist()
            node.input[0] = pad.input[0]
