"""ONNX Runtime sessions, set up for a small shared CPU."""

import platform
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from onnx import TensorProto, helper
from onnxruntime.capi import onnxruntime_pybind11_state as state

from sonar_perception.errors import SonarError, blamed_on
from sonar_perception.models.onnx.channels_last import keep_channels_last
from sonar_perception.models.onnx.graphs import GRAPH_ERRORS, read_graph, serialise_nodes
from sonar_perception.models.onnx.int8 import Ranges, quantise

GPU_PROVIDER = "CUDAExecutionProvider"
MAX_THREADS = 256
# What ONNX Runtime raises for a graph that it cannot load or run. They share no base of their own.
SESSION_ERRORS: tuple[type[Exception], ...] = (
    *(state.Fail, state.InvalidArgument, state.InvalidGraph, state.InvalidProtobuf),
    *(state.NotImplemented, state.RuntimeException, state.EPFail),
    *(RuntimeError, ValueError),
)


def _products_graph(weights: NDArray[np.int8], zero: int) -> bytes:
    return serialise_nodes(
        [helper.make_node("MatMulInteger", ["levels", "weights", "zero"], ["sums"])],
        [helper.make_tensor_value_info("levels", TensorProto.UINT8, ["n", len(weights)])],
        "sums",
        {"weights": weights, "zero": np.array(zero, np.uint8)},
    )


@cache
def _int8_saturates() -> bool:
    """On x86 without VNNI, the quick kernels add pairs of products in 16 bits."""
    levels, weights = np.full((4, 64), 255, np.uint8), np.full((64, 16), 127, np.int8)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(
        _products_graph(weights, 0), options, providers=["CPUExecutionProvider"]
    )
    return bool((session.run(None, {"levels": levels})[0] != 64 * 255 * 127).any())


def integer_products(weights: NDArray[np.int8]) -> Callable[[NDArray[np.uint8]], NDArray[np.int32]]:
    """A function that gives `(levels - 128) @ weights`, exactly."""
    if _int8_saturates():
        matrix = weights.astype(np.float32)
        return lambda levels: np.asarray((levels - np.float32(128)) @ matrix, np.int32)
    session = Runtime().session(_products_graph(weights, 128))
    return lambda levels: session.run(None, {"levels": levels})[0]


def _gpu_build() -> str:
    if platform.machine().lower() in ("x86_64", "amd64"):
        return "replace the onnxruntime package with onnxruntime-gpu"
    return "install the build that your board's maker provides (on a Jetson, for your JetPack)"


@dataclass(frozen=True)
class Runtime:
    """Where graphs run."""

    threads: int = 1
    device: str = "cpu"

    def __post_init__(self) -> None:
        if not 1 <= self.threads <= MAX_THREADS:
            raise SonarError(f"threads must be from 1 to {MAX_THREADS}, not {self.threads}")
        if self.device not in ("cpu", "cuda"):
            raise SonarError(f"device must be cpu or cuda, not {self.device!r}")
        if self.device == "cuda" and GPU_PROVIDER not in onnxruntime.get_available_providers():
            raise SonarError(
                "device cuda needs a GPU build of ONNX Runtime, and this one has none: "
                f"{_gpu_build()}, or use device cpu"
            )

    def load(
        self, stored: bytes, outputs: Sequence[str], int8_ranges: Ranges
    ) -> onnxruntime.InferenceSession:
        """A session for the part of a stored graph that leads to `outputs`."""
        with blamed_on("its graph is damaged", *GRAPH_ERRORS):
            graph = read_graph(stored, outputs)
            graph.fold_batch_norms()
            if int8_ranges and self.device == "cpu":
                quantise(graph, int8_ranges)
                keep_channels_last(graph)
            rewritten = graph.serialise()
        with blamed_on("ONNX Runtime refuses its graph", *SESSION_ERRORS):
            return self.session(rewritten)

    def session(self, graph: bytes) -> onnxruntime.InferenceSession:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = self.threads
        options.inter_op_num_threads = 1
        options.log_severity_level = 4
        options.enable_cpu_mem_arena = False  # An arena never gives back what one large frame took.
        # Spinning workers would hold a core between frames.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        if _int8_saturates():  # These kernels are slower, but features must not differ by machine.
            options.add_session_config_entry("session.x64quantprecision", "1")
        providers = [GPU_PROVIDER] * (self.device == "cuda") + ["CPUExecutionProvider"]
        session = onnxruntime.InferenceSession(graph, options, providers=providers)
        if providers[0] not in session.get_providers():
            raise SonarError("ONNX Runtime could not start CUDA: check the GPU and its driver")
        return session
