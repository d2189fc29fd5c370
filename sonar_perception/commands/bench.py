"""How quick the models are on this machine."""

from collections.abc import Callable, Sequence
from importlib.util import find_spec
from itertools import islice
from pathlib import Path

import cv2
from threadpoolctl import threadpool_limits

from sonar_perception.evaluation.timing import time_sides
from sonar_perception.io.sources.opening import open_source
from sonar_perception.models.catalogue import load_model
from sonar_perception.models.model import Model
from sonar_perception.pipeline.pipeline import Pipeline
from sonar_perception.records import Box, Grey
from sonar_perception.reports.tables import Cell, Table
from sonar_perception.settings import PipelineSettings, SensorSettings
from sonar_perception.simulation.scene import simulate_dive
from sonar_perception.sonar.crops import cut
from sonar_perception.sonar.decoder import Decoder
from sonar_perception.sonar.frame import Frame

FRAMES, CROP_SIDE, SECONDS = 30, 96, 0.5


def _frames(source: Path | None, sensor: SensorSettings) -> list[Frame]:
    if source:
        return list(islice(open_source(source, sensor), FRAMES))
    decoder = Decoder()
    return [decoder.decode(raw) for raw, _ in simulate_dive(seed=0, frames=FRAMES)]


def _middle(image: Grey) -> Grey:
    top, left = ((side - CROP_SIDE) / 2 for side in image.shape)
    return cut(image, Box(left, top, CROP_SIDE, CROP_SIDE))


def _crop_sides(model: Model, tap: str) -> dict[str, Callable[[Grey], object]]:
    sides: dict[str, Callable[[Grey], object]] = {"ours": lambda crop: model.analyse([crop], tap)}
    if find_spec("torch"):
        from sonar_perception.training.eager import eager_encoder

        if eager := eager_encoder(model.encoder):
            sides["torch"] = lambda crop: eager([crop])
    return sides


def bench_table(
    names: Sequence[str],
    rate: float,
    source: Path | None,
    settings: PipelineSettings,
    sensor: SensorSettings,
) -> Table:
    frames = _frames(source, sensor)
    crops = [_middle(frame.image) for frame in frames]
    rows: list[list[Cell]] = []
    cv2.setNumThreads(1)
    for name in names:
        model = load_model(name, threads=settings.threads, device=settings.device)
        pipeline = Pipeline.from_settings(settings, model)
        sides = _crop_sides(model, pipeline.tap)
        with threadpool_limits(1, "blas"):
            per_crop = time_sides(sides, crops, SECONDS)
            frame = time_sides({"frame": pipeline.process}, frames, SECONDS)["frame"]
        ours, eager = per_crop["ours"].median, per_crop.get("torch")
        beside = (round(eager.median, 2), round(eager.median / ours, 1)) if eager else (None, None)
        fits = "yes" if frame.p99 < 1000 / rate else "no"
        rows.append(
            [name, round(ours, 3), *beside, round(frame.median, 2), round(frame.p99, 2), fits]
        )
    columns = [
        "model",
        "crop ms",
        "eager torch ms",
        "speed-up",
        "frame ms",
        "frame p99 ms",
        f"fits {rate:g} Hz",
    ]
    height, width = frames[0].image.shape
    note = f"Medians on {settings.threads} thread(s), with {width}x{height} frames of "
    note += f"{source or 'a simulated dive'}."
    return Table(
        "bench",
        "",
        columns,
        rows,
        note + " Install torch to time it too." * (not find_spec("torch")),
    )
