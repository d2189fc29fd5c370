"""The range of each activation on training data, which lets a graph run in int8."""

from collections.abc import Iterable, Sequence

import numpy as np

from sonar_perception.models.detector import network_inputs
from sonar_perception.models.detector_design import DetectorDesign
from sonar_perception.models.onnx.graphs import Graph, read_graph
from sonar_perception.models.onnx.int8 import CLAMPS, without_pads
from sonar_perception.models.onnx.runtime import Runtime
from sonar_perception.records import Floats, Grey
from sonar_perception.simulation.random_frames import random_frame
from sonar_perception.sonar.crops import resize

Ranges = dict[str, tuple[float, float]]

# The others are no quicker in int8: their batch norms stand apart from their convolutions.
QUICKER_IN_INT8 = ("resnet20", "mobilenet", "compact")
SAMPLES, BATCH = 256, 8
ROUNDED = ("Conv", "Add", "Resize", *CLAMPS)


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
    names = _rounded_tensors(graph)
    graph.cut(names)
    session = Runtime().session(graph.serialise())
    extremes = np.array(
        [[(t.min(), t.max()) for t in session.run(names, {input_name: batch})] for batch in batches]
    )
    # One freak value must not coarsen the steps for all the others.
    lows, highs = np.quantile(extremes[..., 0], 0.1, 0), np.quantile(extremes[..., 1], 0.9, 0)
    ranges = dict(zip(names, zip(lows.tolist(), highs.tolist(), strict=True), strict=True))
    for node in graph.nodes:
        if node.op_type == "Resize":  # It only copies values, so it stays on its input's grid.
            ranges[node.output[0]] = ranges[node.input[0]]
    return ranges


def _rounded_tensors(graph: Graph) -> list[str]:
    """What lies between convolutions. A graph's last convolution answers in floats."""
    nodes = without_pads(graph)
    after: set[str] = set()
    for node in nodes:
        if node.op_type == "Conv" or (node.op_type != "Shape" and after.intersection(node.input)):
            after.update(node.output)
    before = set(graph.outputs) & {n.output[0] for n in nodes if n.op_type in CLAMPS}
    for node in reversed(nodes):
        if node.op_type in ("Conv", "Gemm") or before.intersection(node.output):
            before.update(node.input)
    clamped = {node.input[0] for node in nodes if node.op_type in CLAMPS}
    wanted = (after & before) - clamped
    return [
        node.output[0] for node in nodes if node.op_type in ROUNDED and node.output[0] in wanted
    ]
