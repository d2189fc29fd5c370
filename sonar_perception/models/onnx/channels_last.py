"""Keeping an int8 graph's maps in the layout of its kernels, with the channels last (NHWC).

ONNX Runtime does so between two integer convolutions. At a graph's ends, and where it upsamples,
it copies each map through several layouts, which takes a quarter of a small network's time.
These rewrites compute the same values. Their transposes cancel against those that it adds.
"""

import numpy as np
from onnx import NodeProto
from onnx.helper import make_node

from sonar_perception.models.onnx.graphs import Graph, attribute, to_int8
from sonar_perception.models.onnx.int8 import CLAMPS, is_pointwise

TO_LAST, TO_FIRST = (0, 2, 3, 1), (0, 3, 1, 2)


def keep_channels_last(graph: Graph) -> None:
    """For a graph that has been through `quantise`."""
    makers = {node.output[0]: node for node in graph.nodes}

    def maker(node: NodeProto, *op_types: str) -> NodeProto | None:
        found = makers.get(node.input[0]) if node.input else None
        return found if found and found.op_type in op_types else None

    def is_float_convolution(node: NodeProto | None) -> bool:
        return bool(node and node.op_type == "Conv" and node.input[1] in graph.weights)

    nodes: list[NodeProto] = []
    for node in graph.nodes:
        replacement = [node]
        if node.op_type == "QuantizeLinear":
            clamp, resize = maker(node, *CLAMPS), maker(node, "Resize")
            if clamp and is_float_convolution(maker(clamp, "Conv")):
                replacement = _rounded_after_transposing(graph, clamp, node)
            elif resize and (source := maker(resize, "DequantizeLinear")):
                replacement = _doubled(graph, source, resize, node) or replacement
        elif is_pointwise(graph, node) and (source := maker(node, "DequantizeLinear")):
            replacement = _as_matrix_product(graph, source, node) or replacement
        nodes += replacement
    graph.nodes = nodes
    graph.cut(graph.outputs)


def _rounded_after_transposing(
    graph: Graph, clamp: NodeProto, rounding: NodeProto
) -> list[NodeProto]:
    """A float convolution can write its channels last at once, if a transpose comes next."""
    [name], (maps, *limits) = rounding.output, clamp.input
    same_shape = graph.add_weight(f"{name}.shape", np.array([0, 0, 0, -1]))
    return [
        make_node("Transpose", [maps], [f"{name}.turned"], perm=TO_LAST),
        # It changes nothing, but keeps the optimiser from cancelling the two transposes.
        make_node("Reshape", [f"{name}.turned", same_shape], [f"{name}.held"]),
        make_node(clamp.op_type, [f"{name}.held", *limits], [f"{name}.clamped"]),
        make_node("QuantizeLinear", [f"{name}.clamped", *rounding.input[1:]], [f"{name}.last"]),
        make_node("Transpose", [f"{name}.last"], [name], perm=TO_FIRST),
    ]


def _doubled(
    graph: Graph, source: NodeProto, resize: NodeProto, rounding: NodeProto
) -> list[NodeProto] | None:
    """Upsampling by two as block copies: each pixel twice, and then each row twice."""
    scales = [graph.weights[name].tolist() for name in resize.input[1:] if name in graph.weights]
    grids = [[graph.weights[name] for name in node.input[1:]] for node in (source, rounding)]
    is_nearest = attribute(resize, "mode", b"nearest") == b"nearest"
    if not is_nearest or scales != [[1, 1, 2, 2]] or grids[0] != grids[1]:
        return None
    [name], (maps, pixels, rows, shape, doubled) = (
        rounding.output,
        (f"{rounding.output[0]}.{step}" for step in ("maps", "pixels", "rows", "shape", "doubled")),
    )
    factors = graph.add_weight(f"{name}.factors", np.array([1, 2, 2, 1]))
    return [
        make_node("Transpose", [source.input[0]], [maps], perm=TO_LAST),
        make_node("Concat", [maps, maps], [pixels], axis=3),
        make_node("Concat", [pixels, pixels], [rows], axis=2),
        make_node("Shape", [maps], [shape]),
        make_node("Mul", [shape, factors], [f"{shape}.doubled"]),
        make_node("Reshape", [rows, f"{shape}.doubled"], [doubled]),
        make_node("Transpose", [doubled], [name], perm=TO_FIRST),
    ]


def _as_matrix_product(graph: Graph, source: NodeProto, conv: NodeProto) -> list[NodeProto] | None:
    """A last 1x1 convolution in integers, if its weights were stored as such."""
    [name], weight = conv.output, graph.weights[conv.input[1]]
    matrix, (values, scale) = f"{name}.matrix", to_int8(weight[..., 0, 0])
    if len(conv.input) < 3 or not np.allclose(values * scale[:, None], weight[..., 0, 0]):
        return None
    return [
        graph.dequantiser(matrix, values.T, scale, axis=1),
        make_node("Transpose", [source.input[0]], [f"{name}.uint8"], perm=TO_LAST),
        make_node("DequantizeLinear", [f"{name}.uint8", *source.input[1:]], [f"{name}.maps"]),
        make_node("MatMul", [f"{name}.maps", matrix], [f"{name}.product"]),
        make_node("Add", [f"{name}.product", conv.input[2]], [f"{name}.last"]),
        make_node("Transpose", [f"{name}.last"], [name], perm=TO_FIRST),
    ]
