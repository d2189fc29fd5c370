"""The range of each activation on training data, which lets a graph run in int8."""

from collections.abc import Collection, Iterable, Sequence

import numpy as np
from onnx import NodeProto

from sonar_perception.models.detector import network_inputs
from sonar_perception.models.detector_design import DetectorDesign
from sonar_perception.models.onnx.graphs import Graph, read_graph
from sonar_perception.models.onnx.int8 import CLAMPS, fold_for_integers
from sonar_perception.models.onnx.runtime import Runtime
from sonar_perception.records import Floats, Grey
from sonar_perception.simulation.random_frames import random_frame
from sonar_perception.sonar.crops import resize

Ranges = dict[str, tuple[float, float]]

# MiniXception and the autoencoders have too few channels to gain from int8.
QUICKER_IN_INT8 = ("resnet20", "mobilenet", "compact", "squeezenet", "densenet121")
SAMPLES, BATCH = 256, 8
COPIES = ("Resize", "MaxPool", "Concat")
ROUNDED = ("Conv", "Add", *CLAMPS)
ROUNDED_ON_THE_WAY = ("BatchNormalization", *COPIES)  # To a convolution.


def encoder_ranges(stored: bytes, architecture: str, size: int, crops: Sequence[Grey]) -> Ranges:
    if architecture not in QUICKER_IN_INT8:
        return {}
    squares = resize(crops[:: len(crops) // SAMPLES + 1], size).astype(np.float32)
    return _ranges(stored, "crops", np.array_split(squares, len(squares) // BATCH + 1))


def detector_ranges(stored: bytes, design: DetectorDesign, frames: Sequence[Grey]) -> Ranges:
    """On simulated frames, and as many of the recorded ones."""
    random, count = np.random.default_rng(0), SAMPLES // 4
    images = [random_frame(random).image for _ in range(count)]
    images += frames[:: len(frames) // count + 1]
    views = (view.frames for image in images for view in network_inputs(image, design))
    return _ranges(stored, "frames", views)


def _ranges(stored: bytes, input_name: str, batches: Iterable[Floats]) -> Ranges:
    graph = read_graph(stored)
    graph.fold_batch_norms()
    fold_for_integers(graph)
    names = _rounded_tensors(graph)
    graph.cut(names)
    session = Runtime().session(graph.serialise())
    extremes = np.array(
        [[(t.min(), t.max()) for t in session.run(names, {input_name: batch})] for batch in batches]
    )
    # One freak value must not coarsen the steps for all the others.
    lows, highs = np.quantile(extremes[..., 0], 0.1, 0), np.quantile(extremes[..., 1], 0.9, 0)
    ranges = dict(zip(names, zip(lows.tolist(), highs.tolist(), strict=True), strict=True))
    for group in _copies_of_each_other(graph, names):
        lowest, highest = zip(*(ranges[name] for name in group), strict=True)
        ranges |= dict.fromkeys(group, (min(lowest), max(highest)))
    return ranges


def _copies_of_each_other(graph: Graph, names: Collection[str]) -> set[frozenset[str]]:
    """Tensors that share one grid, so that a value is rounded once however often it is copied."""
    groups: dict[str, frozenset[str]] = {}
    for node in graph.nodes:
        if node.op_type in COPIES:
            linked = (name for name in (*node.input, *node.output) if name in names)
            group = frozenset().union(*(groups.get(name, [name]) for name in linked))
            groups |= dict.fromkeys(group, group)
    return set(groups.values())


def _rounded_tensors(graph: Graph) -> list[str]:
    """What lies between convolutions. A graph's last convolution answers in floats."""
    nodes, after = graph.nodes, set[str]()
    for node in nodes:
        if node.op_type == "Conv" or (node.op_type != "Shape" and after.intersection(node.input)):
            after.update(node.output)
    before = _leading_to(nodes, ("Conv", "Gemm"), _clamped_outputs(graph))
    before_convolutions = _leading_to(nodes, ("Conv",), set())
    wanted = after - {node.input[0] for node in nodes if node.op_type in CLAMPS}
    return [
        name
        for node in nodes
        if (name := node.output[0]) in wanted
        and (
            (node.op_type in ROUNDED and name in before)
            or (node.op_type in ROUNDED_ON_THE_WAY and name in before_convolutions)
        )
    ]


def _clamped_outputs(graph: Graph) -> set[str]:
    return set(graph.outputs) & {node.output[0] for node in graph.nodes if node.op_type in CLAMPS}


def _leading_to(nodes: list[NodeProto], op_types: Collection[str], tensors: set[str]) -> set[str]:
    """These tensors, and all that they or nodes of these types are made from."""
    for node in reversed(nodes):
        if node.op_type in op_types or tensors.intersection(node.output):
            tensors = tensors.union(node.input)
    return tensors
