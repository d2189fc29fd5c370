"""From torch to a stored graph, and back. The weights keep their torch names on the way."""

import logging
import warnings
from collections.abc import Collection

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.flop_counter import FlopCounterMode

from sonar_perception.errors import SonarError
from sonar_perception.models.onnx.graphs import Graph, read_graph

OPSET = 18
IR_VERSION = 8  # The oldest that has this opset, so that older runtimes open the file.


class Outputs(nn.Module):
    """Presents some of a network's named results as the tuple that the exporter wants."""

    def __init__(self, network: nn.Module, names: list[str]) -> None:
        super().__init__()
        self.network, self.names = network, names

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        results = self.network(*inputs)
        return tuple(results[name] for name in self.names)


def export_graph(
    network: nn.Module, inputs: dict[str, Tensor], outputs: list[str], free: tuple[int, ...] = (0,)
) -> bytes:
    """Export with 8-bit weights and the `free` axes left open. Batch norms stay, for tuning."""
    from onnxscript import optimizer

    wrapped = Outputs(network, outputs).cpu().eval()
    wrapped.to(memory_format=torch.contiguous_format)  # type: ignore[call-overload]
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        program = torch.onnx.export(
            wrapped,
            tuple(inputs.values()),
            input_names=list(inputs),
            output_names=outputs,
            opset_version=OPSET,
            dynamic_shapes=(tuple(dict.fromkeys(free, torch.export.Dim.DYNAMIC) for _ in inputs),),
            optimize=False,
            verbose=False,
        )
    assert program is not None
    optimizer.inline(program.model)
    optimizer.fold_constants(program.model, onnx_shape_inference=True)
    graph = Graph(program.model_proto)
    graph.ir_version = IR_VERSION
    graph.cut(outputs)
    for part in (*graph.nodes, *graph.inputs):
        del part.metadata_props[:]  # Stack traces, with the trainer's paths.
    graph.pack_weights()
    return graph.serialise()


def import_weights(network: nn.Module, stored: bytes, skip: Collection[str] = ()) -> None:
    """Load every weight, except those of the submodules in `skip`."""
    weights = read_graph(stored).weights
    state = network.state_dict()
    for name, fresh in state.items():
        if name.split(".")[0] in skip or name.endswith("num_batches_tracked"):
            continue
        found = weights.get(f"network.{name}")
        if found is None or found.shape != fresh.shape:
            raise SonarError(f"the stored network has no weight {name} shaped {tuple(fresh.shape)}")
        state[name] = torch.from_numpy(np.array(found))
    network.load_state_dict(state)


def count_flops(network: nn.Module, *inputs: Tensor) -> int:
    """Two operations for each multiply-add of one forward pass."""
    with FlopCounterMode(display=False) as counter, torch.no_grad():
        network.eval()(*inputs)
    return int(counter.get_total_flops())
