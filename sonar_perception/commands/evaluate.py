"""What `evaluate` was asked for, scored and written as a report."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from sonar_perception.datasets.store import MANIFEST
from sonar_perception.evaluation import replay, verdict
from sonar_perception.evaluation.scorecard import Scorecard
from sonar_perception.io.labels.lookup import has_boxes
from sonar_perception.io.sources.folder import ImageFiles
from sonar_perception.io.sources.opening import open_source
from sonar_perception.models.catalogue import load_model, model_file
from sonar_perception.pipeline.pipeline import Pipeline
from sonar_perception.reports.page import check_report_folder, write_report
from sonar_perception.settings import PipelineSettings, SensorSettings


@dataclass(frozen=True)
class Evaluation:
    source: Path
    output: Path
    settings: PipelineSettings
    sensor: SensorSettings
    boxes: str | None = None
    ignored: Sequence[str] = ()
    alarms_per_minute: float = 1.0

    def check_output(self, *, overwrite: bool) -> None:
        inputs = [self.source, self.boxes, model_file(self.settings.model), self.sensor.sensor]
        check_report_folder(self.output, verdict.TABLES, inputs, overwrite=overwrite)

    def report(
        self,
        card: Scorecard,
        how: str,
        sweep: verdict.Sweep | None = None,
        *,
        detecting: bool,
        live: bool = False,
    ) -> str:
        """Write the report, and return its summary as text."""
        title = f"{self.source.resolve().name}: {how}"
        summary = verdict.summary_table(card, sweep, title, detecting=detecting, live=live)
        page = write_report(
            self.output, f"Evaluation of {title}", verdict.sections(summary, card, sweep)
        )
        return f"{summary.text()}\nReport: {page}"


def describe_run(model: str, regions: str, threshold: float) -> str:
    return f"model {model}, regions {regions}" + f", threshold {threshold:g}" * (
        regions == "detect"
    )


def evaluate_offline(request: Evaluation) -> str:
    settings, recording = request.settings, open_source(request.source, request.sensor)
    model = load_model(settings.model, threads=settings.threads, device=settings.device)
    in_class_folders = isinstance(recording.source, ImageFiles) and any(
        request.source.glob("[!.]*/*")
    )
    if (request.source / MANIFEST).is_file() or (
        in_class_folders and not has_boxes(recording.source, request.boxes)
    ):
        outcomes, trained_on = replay.dataset_outcomes(request.source, model, request.ignored)
        card = Scorecard(outcomes)
        card.trained_on = trained_on
        return request.report(card, f"model {model.name}", detecting=False)

    pipeline = Pipeline.from_settings(settings, model)
    recording.decoder.need_fan, detecting = pipeline.needs_fan, pipeline.regions == "detect"
    truth = replay.true_boxes(
        recording, request.boxes, model.labels, pipeline.regions, request.ignored
    )
    prints = replay.training_prints(replace(model, detector=pipeline.detector))
    card, sweep = Scorecard(replay.recording_outcomes(recording, pipeline, truth), prints), None
    if detecting:
        every_proposal = Pipeline.from_settings(
            replace(settings, threshold=verdict.LOWEST_THRESHOLD), model
        )
        outcomes = replay.recording_outcomes(recording, every_proposal, truth)
        sweep = verdict.Sweep(Scorecard(outcomes), request.alarms_per_minute)
    return request.report(
        card,
        describe_run(model.name, pipeline.regions, pipeline.threshold),
        sweep,
        detecting=detecting,
    )
