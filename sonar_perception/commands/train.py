"""What `train` was asked for, turned into one of the three kinds of training."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from sonar_perception.datasets import turntable, watertank
from sonar_perception.datasets.dataset import LabelledFrame, scene_fingerprints
from sonar_perception.datasets.frames import labelled_frames, without
from sonar_perception.datasets.public import open_dataset, open_split
from sonar_perception.datasets.splits import split_dataset
from sonar_perception.errors import SonarError
from sonar_perception.io.outputs import check_output
from sonar_perception.models.card import DetectorCard, Provenance
from sonar_perception.models.catalogue import default_detector, load_model, model_file
from sonar_perception.models.detector import Detector
from sonar_perception.models.encoder import Encoder
from sonar_perception.models.model import Model
from sonar_perception.models.onnx.runtime import Runtime
from sonar_perception.settings import SensorSettings
from sonar_perception.training.calibration import detector_ranges
from sonar_perception.training.classifier import Training, train_model
from sonar_perception.training.compact import export_compact, fit_compact
from sonar_perception.training.detector import fit_detector
from sonar_perception.training.loop import use_threads
from sonar_perception.training.nets.registry import parse_network
from sonar_perception.training.recipes import Recipe, recipe_named


@dataclass(frozen=True)
class TrainOptions:
    network: str | None = None
    start: str | None = None
    width: int | None = None
    recipe: str | None = None
    epochs: int | None = None
    learning_rate: float | None = None
    split: str | None = None
    seed: int = 0
    device: str = "auto"
    ignored: Sequence[str] = ()

    def recipe_or(self, default: str) -> Recipe:
        recipe = recipe_named(self.recipe or default)
        if self.epochs is not None:
            recipe = replace(recipe, epochs=self.epochs)
        if self.learning_rate is not None:
            recipe = replace(recipe, learning_rate=self.learning_rate)
        return recipe


def run_training(
    request: TrainOptions,
    data: Sequence[Path],
    output: Path,
    *,
    sensor: SensorSettings,
    boxes: str | None,
    threads: int | None,
    overwrite: bool,
) -> str:
    """Write the model to `output`, and return a line about it."""
    check_output(
        output,
        [*data, boxes, sensor.sensor, request.start and model_file(request.start)],
        overwrite=overwrite,
    )
    use_threads(threads)
    if request.network == "detector":
        frames = [frame for path in data for frame in labelled_frames(path, sensor, boxes)]
        return _detector(request, data, without(frames, request.ignored), output)
    if len(data) != 1:
        raise SonarError(f"this network trains on one data set, not {len(data)}")
    return (_compact if request.network == "compact" else _paper_network)(request, data[0], output)


def _detector(
    request: TrainOptions, data: Sequence[Path], frames: list[LabelledFrame], output: Path
) -> str:
    """The result is the start model, with its encoder and head, and a new detector."""
    model, recipe = load_model(request.start), request.recipe_or("detector-tuning")
    start = None
    if recipe.name != "detector":
        start = model.detector or default_detector(model.encoder.runtime)
    graph, checkpoint = fit_detector(
        frames,
        recipe,
        start=start.graph if start else None,
        seed=request.seed,
        device=request.device,
    )
    parent = start.card.provenance if start else None
    public = any(path.name == watertank.FRAMES for path in data)
    origin = Provenance(
        data=", ".join(path.resolve().name for path in data),
        split="the 24 train scenes" if public else "every labelled frame",
        recipe=asdict(recipe) | {"seed": request.seed},
        started_from=parent,
        sources=scene_fingerprints(frames),
        licence=turntable.LICENCE if public else parent.licence if parent else "",
    )
    card = DetectorCard(provenance=origin, int8_ranges=detector_ranges(graph, frames))
    replace(model, detector=Detector(card, graph, model.encoder.runtime)).save(output)
    checkpoint.unlink()
    return f"wrote {output}: score it with `evaluate` on a recording that it has not seen"


def _compact(request: TrainOptions, data: Path, output: Path) -> str:
    if request.start:
        raise SonarError("compact trains from scratch: to give it new classes, use `teach`")
    whole = turntable.load_both_kinds(data) if turntable.is_turntable(data) else open_dataset(data)
    examples, recipe = (
        split_dataset(whole, request.split or "ordered").train,
        request.recipe_or("compact"),
    )
    network, leftovers = fit_compact(examples.examples, recipe, request.seed, request.device)
    card, graph = export_compact(network, examples, recipe, request.seed)
    Model(output.stem, Encoder(card, graph, Runtime())).save(output)
    for path in leftovers:
        path.unlink()
    return f"wrote {output}: it gives features; `teach` adds classes"


def _paper_network(request: TrainOptions, data: Path, output: Path) -> str:
    start = load_model(request.start).encoder if request.start else None
    if request.network:
        architecture, width, size = parse_network(request.network)
    elif start:
        architecture, width, size = start.card.architecture, start.card.width, start.card.size
    else:
        raise SonarError("say what to train: --network minixception-96, or --start MODEL")
    width = request.width or width
    if start and (start.card.architecture, start.card.width) != (architecture, width):
        raise SonarError(f"{request.start} is no {architecture} of width {width}")
    recipe = request.recipe_or("short")
    training = Training(architecture, width, size, recipe, request.seed, request.device)
    origin = train_model(
        training, open_split(data, request.split), output, start
    ).encoder.provenance
    if origin.accuracy is None:
        return f"wrote {output}"
    return f"wrote {output}: {origin.accuracy:.1%} on {origin.split}"
