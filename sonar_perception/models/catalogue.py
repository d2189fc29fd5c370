"""Models by name."""

from functools import lru_cache
from os import PathLike
from pathlib import Path

from onnx import TensorProto, helper

from sonar_perception.errors import SonarError
from sonar_perception.io.listing import visible_entries
from sonar_perception.models.archive import SUFFIX
from sonar_perception.models.card import EncoderCard, Provenance
from sonar_perception.models.detector import Detector
from sonar_perception.models.encoder import Encoder
from sonar_perception.models.model import Model
from sonar_perception.models.onnx.graphs import serialise_nodes
from sonar_perception.models.onnx.runtime import Runtime
from sonar_perception.paths import shipped

DEFAULT, PIXELS = "default", "pixels"
TEACHING_BASE = "general"  # What teaching starts from, unless a model is named.


def shipped_models() -> dict[str, Path]:
    return {path.stem: path for path in visible_entries(shipped("models")) if path.suffix == SUFFIX}


def load_model(
    name: str | PathLike[str] | None = None, *, threads: int = 1, device: str = "cpu"
) -> Model:
    """Load a shipped model by its name, or any model by its path.

    Args:
        name: A name that `sonar-perception models` lists, or the path of a `.sonar` file. The
            default is "default", which knows ten classes of debris in one tank. To teach your
            own classes, load "general".
        threads: How many CPU threads the networks may use.
        device: "cpu", or "cuda" with a GPU build of ONNX Runtime.

    Returns:
        The model. Loading runs no code from the file.

    Raises:
        SonarError: There is no such model, or the file is damaged or too new.

    Example:
        >>> model = sp.load_model("mine.sonar", threads=2)
        >>> model.labels
        ['mine', 'rock']
    """
    runtime, name = Runtime(threads, device), name or DEFAULT
    known = shipped_models()
    if name == PIXELS:
        return pixel_model(96, runtime)
    path = (known.get(name) if isinstance(name, str) else None) or Path(name).expanduser()
    if not path.is_file():
        raise SonarError(
            f"no model {str(name)!r}: give a model file's path, or one of "
            f"{', '.join(known)}, {PIXELS}"
        )
    return Model.read(path, runtime)


def model_file(name: str | None) -> Path:
    """The file that a model's name or path stands for, so that no output takes its place."""
    return shipped_models().get(name or DEFAULT) or Path(name or DEFAULT)


def portable_name(name: str) -> str:
    """A name that means the same model in a process with another working folder."""
    return (
        name
        if name == PIXELS or name in shipped_models()
        else str(Path(name).expanduser().resolve())
    )


@lru_cache(maxsize=2)
def default_detector(runtime: Runtime) -> Detector:
    """The detector for models that bring none of their own."""
    detector = load_model(threads=runtime.threads, device=runtime.device).detector
    if detector is None:
        raise SonarError("the default model has no detector: install sonar_perception again")
    return detector


def pixel_model(size: int, runtime: Runtime) -> Model:
    """The baseline: a crop's grey levels are its features."""
    crops = helper.make_tensor_value_info("crops", TensorProto.FLOAT, ["n", 1, size, size])
    graph = serialise_nodes(
        [helper.make_node("Identity", ["crops"], [PIXELS])], [crops], PIXELS, {}
    )
    card = EncoderCard(
        architecture=PIXELS,
        size=size,
        taps={PIXELS: (1, size, size)},
        provenance=Provenance(data="none"),
        normalisation="none",
    )
    return Model(PIXELS, Encoder(card, graph, runtime))
