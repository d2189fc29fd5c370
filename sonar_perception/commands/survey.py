"""`survey`: recordings and their navigation to a list of contacts."""

import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from sonar_perception.errors import SonarError
from sonar_perception.io.outputs import check_output
from sonar_perception.io.sources.opening import open_source
from sonar_perception.log import log
from sonar_perception.models.catalogue import model_file
from sonar_perception.pipeline.pipeline import Pipeline
from sonar_perception.settings import PipelineSettings, SensorSettings, SurveySettings
from sonar_perception.survey.exports import (
    ON_THE_GLOBE,
    check_format,
    contacts_file,
    write_contacts,
)
from sonar_perception.survey.offline import RecordedSurvey
from sonar_perception.survey.result import SurveyResult


@dataclass(frozen=True)
class SurveyJob:
    sources: Sequence[Path]
    settings: PipelineSettings
    sensor: SensorSettings
    survey: SurveySettings
    poses: Path | None = None
    processes: int = 1

    @property
    def inputs(self) -> list[Path | str | None]:
        return [*self.sources, self.poses, model_file(self.settings.model), self.sensor.sensor]

    def run(self, *, mosaic: bool = False, needs_globe: bool = False) -> SurveyResult:
        if self.settings.regions not in (None, "detect"):
            raise SonarError(
                f"a survey has to find its objects, so regions cannot be {self.settings.regions}"
            )
        places = [source.resolve() for source in self.sources]
        if len(set(places)) < len(places):
            raise SonarError("a source is given twice, which would count its sightings twice")
        survey = RecordedSurvey(self.survey, self.poses, mosaic=mosaic, needs_globe=needs_globe)
        pipeline = Pipeline.from_settings(replace(self.settings, regions="detect"))
        recordings = [open_source(source, self.sensor, need_fan=True) for source in self.sources]
        for recording in recordings:
            survey.run(recording, pipeline, jobs=self.processes)
        return survey.result(model=Path(self.settings.model or "default").name)


def survey(job: SurveyJob, outputs: Sequence[Path], *, overwrite: bool) -> None:
    """With no output, the CSV goes to stdout."""
    for output in outputs:
        check_format(output)
        check_output(output, job.inputs, overwrite=overwrite)
    suffixes = {output.suffix.lower() for output in outputs}
    result = job.run(mosaic=".html" in suffixes, needs_globe=not suffixes.isdisjoint(ON_THE_GLOBE))
    for output in outputs:
        write_contacts(output, result)
    if not outputs:
        sys.stdout.write(contacts_file(".csv", result).decode())
    log.info(summary(result))


def summary(result: SurveyResult) -> str:
    counts = Counter(contact.label for contact in result.contacts)
    names = ", ".join(f"{count} {label}" for label, count in counts.most_common())
    return (
        f"{len(result.contacts)} contacts in {result.world_frame}, from {result.frames} frames "
        f"over {result.distance_run:.0f} m{': ' * bool(names)}{names}"
    )
