"""Models by name."""

from functools import lru_cache
from os import PathLike
from pathlib import Path

from onnx import TensorProto, helper

from sonar_perception.errors import SonarError
from sonar_perception.files import shipped
from sonar_perception.frames.images import visible_entries
from sonar_perception.perception.archive import SUFFIX
from sonar_perception.perception.card import EncoderCard, Provenance
from sonar_perception.perception.detector import Detector
from sonar_perception.perception.encoder import Encoder
from sonar_perception.perception.model import Model
from sonar_perception.perception.runtime import Runtime

DEFAULT, PIXELS = "default", "pixels"


def shipped_models() -> dict[str, Path]:
    return {path.stem: path for path in visible_entries(shipped("models")) if path.suffix == SUFFIX}


def load_model(
    name: str | PathLike[str] | None = None, *, threads: int = 1, device: str = "cpu"
) -> Model:
    """Load a shipped model by its name, or any model by its path."""
    runtime, name = Runtime(threads, device), name or DEFAULT
    known = shipped_models()
    if name == PIXELS:
        return pixel_model(96, runtime)
    path = (known.get(name) if isinstance(name, str) else None) or Path(name).expanduser()
    if not path.is_file():
        raise SonarError(
            f"no model {str(name)!r}: give a model file's path, or one of {', '.join(known)}, {PIXELS}"
        )
    return Model.read(path, runtime)


@lru_cache(maxsize=2)
def default_detector(runtime: Runtime) -> Detector:
    """The detector for models that bring none of their own."""
    detector = load_model(threads=runtime.threads, device=runtime.device).detector
    if detector is None:
        raise SonarError("the default model has no detector: install sonar_perception again")
    return detector


def pixel_model(size: int, runtime: Runtime) -> Model:
    """The baseline: a crop's grey levels are its features."""
    crops, pixels = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, ["n", 1, size, size])
        for name in ("crops", PIXELS)
    )
    identity = helper.make_node("Identity", [crops.name], [pixels.name])
    graph = helper.make_graph([identity], PIXELS, [crops], [pixels])
    stored = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=8)
    card = EncoderCard(
        architecture=PIXELS,
        size=size,
        taps={PIXELS: (1, size, size)},
        provenance=Provenance(data="none"),
        normalisation="none",
    )
    return Model(PIXELS, Encoder(card, stored.SerializeToString(), runtime))
