"""What `train` was asked for, turned into one of the three kinds of training."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from msgspec import structs

from sonar_perception.datasets import turntable, watertank
from sonar_perception.datasets.dataset import Dataset, LabelledFrame, scene_fingerprints
from sonar_perception.datasets.frames import labelled_frames
from sonar_perception.datasets.public import open_dataset, open_split
from sonar_perception.datasets.splits import split_dataset
from sonar_perception.errors import SonarError
from sonar_perception.io.outputs import check_output
from sonar_perception.models.card import DetectorCard, Provenance
from sonar_perception.models.catalogue import (
    TEACHING_BASE,
    default_detector,
    load_model,
    model_file,
)
from sonar_perception.models.detector import Detector
from sonar_perception.models.detector_design import DetectorDesign
from sonar_perception.models.encoder import Encoder
from sonar_perception.models.model import Model
from sonar_perception.models.onnx.runtime import Runtime
from sonar_perception.records import BACKGROUND
from sonar_perception.settings import SensorSettings
from sonar_perception.training import teacher
from sonar_perception.training.calibration import detector_ranges
from sonar_perception.training.classifier import Training, train_model
from sonar_perception.training.compact import export_compact, fit_compact
from sonar_perception.training.detector import NEW_DESIGN, fit_detector
from sonar_perception.training.loop import use_threads
from sonar_perception.training.nets.registry import parse_network
from sonar_perception.training.recipes import Recipe, recipe_named
from sonar_perception.training.threshold import calibrated, choose_threshold

NO_TUNING = "compact trains from scratch: to give it new classes, use `teach`"
OPEN_LICENCE = "Apache-2.0"  # Of new weights, unless their data set has terms of its own.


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

    def recipe_or(self, default: str, *others: str) -> Recipe:
        """The chosen one of the recipes that suit the network."""
        recipe = recipe_named(self.recipe or default)
        if recipe.name not in (default, *others):
            suitable = ", ".join((default, *others))
            raise SonarError(f"the recipe {recipe.name} is for another network; use {suitable}")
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
    network = (request.network or "").lower()
    if network == "detector":
        _refuse("the detector", width=request.width, split=request.split)
        if not data:
            _refuse("simulation alone", boxes=boxes, ignore=request.ignored or None)
        frames = [frame for path in data for frame in labelled_frames(path, sensor, boxes)]
        return _detector(request, data, [_objects_of(f, request.ignored) for f in frames], output)
    _refuse("a network that learns from crops", boxes=boxes, ignore=request.ignored or None)
    is_compact = network.startswith("compact")
    if len(data) > 1 or not (data or is_compact):
        raise SonarError(f"this network trains on one data set, not {len(data)}")
    if is_compact:
        return _compact(request, data, sensor, output)
    return _paper_network(request, data[0], sensor, output)


def _refuse(what: str, **options: object) -> None:
    for name, value in options.items():
        if value is not None:
            raise SonarError(f"--{name} has no effect on {what}")


def _objects_of(frame: LabelledFrame, ignored: Sequence[str]) -> LabelledFrame:
    others = {label.casefold() for label in (BACKGROUND, *ignored)}
    return frame._replace(boxes=[box for box in frame.boxes if box.label.casefold() not in others])


def _detector(
    request: TrainOptions, data: Sequence[Path], frames: list[LabelledFrame], output: Path
) -> str:
    """The result is the start model, with its encoder and head, and a new detector."""
    if data and not any(frame.boxes for frame in frames):
        raise SonarError("the detector needs frames with boxes to learn from")
    model = load_model(request.start or TEACHING_BASE)
    recipe, runtime = request.recipe_or("detector-tuning", "detector"), model.encoder.runtime
    start = None if recipe.name == "detector" else model.detector or default_detector(runtime)
    design, parent = (start.card, start.card.provenance) if start else (NEW_DESIGN, None)
    graph, checkpoint = fit_detector(
        frames,
        recipe,
        design=design,
        start=start.graph if start else None,
        seed=request.seed,
        device=request.device,
    )
    public = any(path.name == watertank.FRAMES for path in data)
    origin = Provenance(
        data=", ".join([*(path.resolve().name for path in data), "simulated frames"]),
        split="the 24 train scenes" if public else "every labelled frame" * bool(data),
        recipe=asdict(recipe) | {"seed": request.seed},
        started_from=parent,
        sources=scene_fingerprints(frames),
        licence=turntable.LICENCE if public else parent.licence if parent else OPEN_LICENCE,
    )
    ranges = detector_ranges(graph, design, [frame.image for frame in frames])
    fields = {name: getattr(design, name) for name in DetectorDesign.__struct_fields__}
    del fields["calibration"]
    if frames:  # Real boxes teach the network itself how large objects look.
        del fields["large_prior"]
    card = DetectorCard(**fields, provenance=origin, int8_ranges=ranges)
    card = structs.replace(card, threshold=choose_threshold(Detector(card, graph, runtime)))
    model.with_detector(Detector(calibrated(card) if frames else card, graph, runtime)).save(output)
    checkpoint.unlink()
    return f"wrote {output}: score it with `evaluate` on a recording that it has not seen"


def _compact(
    request: TrainOptions, data: Sequence[Path], sensor: SensorSettings, output: Path
) -> str:
    if request.start:
        raise SonarError(NO_TUNING)
    architecture, width, size = parse_network(request.network or "")
    recipe = request.recipe_or("compact")
    training = Training(
        architecture, request.width or width, size, recipe, request.seed, request.device
    )
    real = Dataset("", ())
    for path in data:
        whole = (
            turntable.load_both_kinds(path)
            if turntable.is_turntable(path)
            else open_dataset(path, sensor)
        )
        real = split_dataset(whole, request.split or "ordered").train
    origin = Provenance(
        data=f"{real.name}, and simulated objects" if data else "simulated objects",
        recipe=asdict(recipe) | {"seed": request.seed, "teacher": teacher.NAME},
        sources=real.sources,
        licence=real.licence or OPEN_LICENCE,
    )
    network, leftovers = fit_compact(training, real.examples)
    card, graph = export_compact(network, training, real.examples, origin)
    Model(output.stem, Encoder(card, graph, Runtime())).save(output)
    for path in leftovers:
        path.unlink()
    return f"wrote {output}: it gives features; `teach` adds classes"


def _paper_network(request: TrainOptions, data: Path, sensor: SensorSettings, output: Path) -> str:
    start = load_model(request.start).encoder if request.start else None
    if request.network:
        architecture, width, size = parse_network(request.network)
    elif start:
        architecture, width, size = start.card.architecture, start.card.width, start.card.size
    else:
        raise SonarError("say what to train: --network minixception-96, or --start MODEL")
    if architecture == "compact":
        raise SonarError(NO_TUNING)
    width = request.width or width
    if start and (start.card.architecture, start.card.width) != (architecture, width):
        raise SonarError(f"{request.start} is no {architecture} of width {width}")
    recipe = request.recipe_or("short", "paper", "transferable")
    training = Training(architecture, width, size, recipe, request.seed, request.device)
    origin = train_model(
        training, open_split(data, request.split, sensor), output, start
    ).encoder.provenance
    if origin.accuracy is None:
        return f"wrote {output}"
    return f"wrote {output}: {origin.accuracy:.1%} on {origin.split}"
