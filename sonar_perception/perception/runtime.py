"""ONNX Runtime sessions, set up for a small shared CPU."""

from collections.abc import Sequence
from dataclasses import dataclass

import onnxruntime

from sonar_perception.errors import SonarError
from sonar_perception.perception.graphs import read_graph
from sonar_perception.perception.int8 import Ranges, quantise

GPU_PROVIDER = "CUDAExecutionProvider"
MAX_THREADS = 256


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
                "replace the onnxruntime package with onnxruntime-gpu, or use device cpu"
            )

    def load(
        self, stored: bytes, outputs: Sequence[str], int8_ranges: Ranges
    ) -> onnxruntime.InferenceSession:
        """A session for the part of a stored graph that leads to `outputs`."""
        graph = read_graph(stored, outputs)
        graph.fold_batch_norms()
        if int8_ranges and self.device == "cpu":
            quantise(graph, int8_ranges)
        return self.session(graph.serialise())

    def session(self, graph: bytes) -> onnxruntime.InferenceSession:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = self.threads
        options.inter_op_num_threads = 1
        options.log_severity_level = 4
        # Spinning workers would hold a core between frames.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        # Without VNNI the default int8 kernels saturate, and features would differ by machine.
        options.add_session_config_entry("session.x64quantprecision", "1")
        providers = [GPU_PROVIDER] * (self.device == "cuda") + ["CPUExecutionProvider"]
        session = onnxruntime.InferenceSession(graph, options, providers=providers)
        if providers[0] not in session.get_providers():
            raise SonarError("ONNX Runtime could not start CUDA: check the GPU and its driver")
        return session
