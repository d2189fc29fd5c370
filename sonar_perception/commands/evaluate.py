"""What `evaluate` was asked for, scored and written as a report."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from sonar_perception.datasets.manifest import MANIFEST
from sonar_perception.datasets.public import open_dataset
from sonar_perception.errors import SonarError
from sonar_perception.evaluation import replay, verdict
from sonar_perception.evaluation.scorecard import Scorecard
from sonar_perception.io.labels.lookup import has_boxes
from sonar_perception.io.sources.folder import ImageFiles
from sonar_perception.io.sources.opening import Recording, open_source
from sonar_perception.models.catalogue import load_model, model_file
from sonar_perception.models.model import Model
from sonar_perception.pipeline.pipeline import Pipeline
from sonar_perception.reports.page import check_report_folder, write_report
from sonar_perception.reports.tables import Table
from sonar_perception.settings import PipelineSettings, SensorSettings, SurveySettings


@dataclass(frozen=True)
class Evaluation:
    source: Path
    output: Path
    settings: PipelineSettings
    sensor: SensorSettings
    boxes: str | None = None
    ignored: Sequence[str] = ()
    alarms_per_minute: float | None = None
    jobs: int = 1
    overwrite: bool = False

    def check_output(self, tables: Sequence[str] = verdict.TABLES, *more: Path | None) -> None:
        inputs = [self.source, self.boxes, model_file(self.settings.model), self.sensor.sensor]
        check_report_folder(self.output, tables, [*inputs, *more], overwrite=self.overwrite)

    def report(self, card: Scorecard, how: str, *, detecting: bool, live: bool = False) -> str:
        """Write the report, and return its summary as text."""
        title = f"{self.source.resolve().name}: {how}"
        summary = verdict.summary_table(
            card, title, self.alarms_per_minute, detecting=detecting, live=live
        )
        page = write_report(self.output, f"Evaluation of {title}", verdict.sections(summary, card))
        return f"{summary.text()}\nReport: {page}"


def describe_run(model: str, regions: str, threshold: float) -> str:
    return f"model {model}, regions {regions}" + f", threshold {threshold:g}" * (
        regions == "detect"
    )


def _is_dataset(recording: Recording, boxes: str | None) -> bool:
    folder = recording.source.path
    in_class_folders = isinstance(recording.source, ImageFiles) and any(folder.glob("[!.]*/*"))
    return not has_boxes(recording.source, boxes) and (
        (folder / MANIFEST).is_file() or in_class_folders
    )


def _evaluate_dataset(evaluation: Evaluation, model: Model) -> str:
    settings = evaluation.settings
    used = PipelineSettings(model=settings.model, threads=settings.threads, device=settings.device)
    if settings != used or evaluation.alarms_per_minute is not None:
        raise SonarError(
            f"{evaluation.source} is a data set, whose crops are named one by one: "
            "leave out the options that say where to look"
        )
    data = open_dataset(evaluation.source, evaluation.sensor, lazy=True)
    card = Scorecard(replay.dataset_outcomes(data, model, evaluation.ignored))
    card.trained_on = data.overlaps(replay.training_prints(model))
    return evaluation.report(card, f"model {model.name}", detecting=False)


def evaluate_offline(evaluation: Evaluation) -> str:
    evaluation.check_output()
    settings, recording = evaluation.settings, open_source(evaluation.source, evaluation.sensor)
    model = load_model(settings.model, threads=settings.threads, device=settings.device)
    if _is_dataset(recording, evaluation.boxes):
        return _evaluate_dataset(evaluation, model)
    pipeline = Pipeline.from_settings(settings, model)
    recording.decoder.need_fan, detecting = pipeline.needs_fan, pipeline.regions == "detect"
    if evaluation.alarms_per_minute is not None and (
        isinstance(recording.source, ImageFiles) or not detecting
    ):
        raise SonarError("--false-alarms needs regions detect, and frames with stamps of their own")
    truth = replay.true_boxes(recording, evaluation.boxes, model.labels, evaluation.ignored)
    outcomes = replay.recording_outcomes(
        recording, pipeline, truth, evaluation.jobs, verdict.LOWEST_THRESHOLD
    )
    card = Scorecard(outcomes, replay.training_prints(replace(model, detector=pipeline.detector)))
    how = describe_run(model.name, pipeline.regions, pipeline.threshold)
    return evaluation.report(card, how, detecting=detecting)


def evaluate_survey(
    evaluation: Evaluation,
    positions: Path,
    radius: float | None,
    navigation: SurveySettings,
    poses: Path | None,
) -> str:
    from sonar_perception.commands import survey_scores  # The other kinds need no geodesy.

    evaluation.check_output(survey_scores.TABLES, positions, poses)
    sections = survey_scores.evaluate_contacts(
        evaluation.source,
        positions,
        radius,
        evaluation.settings,
        evaluation.sensor,
        navigation,
        poses,
        evaluation.jobs,
    )
    page = write_report(
        evaluation.output, f"Contacts of {evaluation.source.resolve().name}", sections
    )
    summary = next(part for part in sections[0].parts if isinstance(part, Table))
    return f"{summary.text()}\nReport: {page}"
