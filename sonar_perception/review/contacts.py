"""The survey's contacts, with a person's decisions laid over them.

A new model finds and numbers contacts afresh, so a decision is tied to places on the seabed.
"""

import hashlib
import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from sonar_perception.errors import SonarError, refuse_unused
from sonar_perception.pipeline.assignment import optimal_pairs
from sonar_perception.pipeline.pipeline import Pipeline
from sonar_perception.review.coach import Coach
from sonar_perception.review.editing import Sighting
from sonar_perception.review.entries import Point, Snapshot, Verdict
from sonar_perception.review.recordings import Library, OpenRecording
from sonar_perception.review.tasks import Tasks
from sonar_perception.settings.launching import option_name
from sonar_perception.settings.parsing import changed_values
from sonar_perception.settings.survey import SurveySettings
from sonar_perception.survey.contact import Contact, View, merged
from sonar_perception.survey.offline import RecordedSurvey, survey_recordings
from sonar_perception.survey.recorded import csv_navigation, has_navigation
from sonar_perception.survey.result import SurveyResult

MIN_GATE = 0.3  # Metres by which a contact may move between two models and stay the same.


class Reviewed(NamedTuple):
    """A contact as the page shows it."""

    key: str
    contact: Contact
    places: tuple[Point, ...]
    verdict: Verdict | None = None
    lost: bool = False  # The newest map does not have it, and a person's decision keeps it.


@dataclass(frozen=True)
class Chart:
    """One run of the survey."""

    generation: int
    model_generation: int
    result: SurveyResult


def stored_contact(verdict: Verdict) -> Contact:
    return msgspec.json.decode(verdict.contact, type=Contact)


def has_poses(opened: Iterable[OpenRecording], poses: Path | None) -> bool:
    return bool(poses) or any(has_navigation(one.recording.source) for one in opened)


def check_navigation(
    opened: Iterable[OpenRecording], settings: SurveySettings, poses: Path | None
) -> None:
    """Refuse at the start what would otherwise fail, or do nothing, when the map is opened."""
    RecordedSurvey(settings, poses)
    if not has_poses(opened, poses):
        options = map(option_name, changed_values(settings))
        refuse_unused(options, ": there is no /tf, no odometry and no --poses")


def _navigation_id(sources: Sequence[int], settings: SurveySettings, poses: Path | None) -> str:
    """Names all that decides where on the map an object lands. The first source sets its world."""
    placing = {
        name: value
        for name, value in changed_values(settings).items()
        if name != "navigation_drift"
    }
    # An origin is often added late, for GeoJSON. It moves nothing that was measured in metres.
    in_degrees = csv_navigation(poses, settings).origin if poses else len(sources) > 1
    if not in_degrees:
        placing.pop("origin", None)
    basis = repr((sources[:1], sorted(placing.items()))).encode()
    return hashlib.sha256(basis + (poses.read_bytes() if poses else b"")).hexdigest()[:16]


class ContactDesk:
    """Runs the survey when asked, and keeps its newest result."""

    def __init__(
        self, settings: SurveySettings, poses: Path | None, library: Library, coach: Coach
    ) -> None:
        self._settings, self._poses, self._coach = settings, poses, coach
        opened = library.recordings.values()
        self._recordings = [one.recording for one in opened if has_poses([one], poses)]
        self._sources = {str(one.recording.source.path): s for s, one in library.recordings.items()}
        self._lock = threading.Lock()
        self.chart: Chart | None = None
        self.possible = bool(self._recordings)
        surveyed = [self._sources[str(recording.source.path)] for recording in self._recordings]
        self.navigation = _navigation_id(surveyed, settings, poses)

    def run(self, tasks: Tasks) -> None:
        """Survey with the newest model, as the `survey` command would."""
        with self._lock:
            fit = self._coach.catch_up()
            if self.chart and self.chart.model_generation == fit.generation:
                return
            with tasks.running("Building the map", sum(map(len, self._recordings))) as task:
                result = survey_recordings(
                    self._recordings,
                    Pipeline(fit.pipeline.model),
                    self._settings,
                    poses=self._poses,
                    progress=lambda done: tasks.advance(task, done),
                    model=fit.pipeline.model.name,
                )
            self.chart = Chart(
                self.chart.generation + 1 if self.chart else 1, fit.generation, result
            )

    def sighting(self, view: View) -> Sighting | None:
        source = self._sources.get(view.source)
        return None if source is None else Sighting(source, view.frame, view.box)

    def reviewed(self, chart: Chart, snapshot: Snapshot) -> list[Reviewed]:
        """Every contact in the order of their numbers, the rejected ones too."""
        result = chart.result
        places = [result.east_north(c.position) for c in result.contacts]
        verdicts = [one for one in snapshot.verdicts if one.navigation == self.navigation]
        owners = _owners(result, places, verdicts)
        listed = [
            Reviewed(f"{chart.generation}/{contact.id}", contact, (places[row],))
            for row, contact in enumerate(result.contacts)
            if row not in owners
        ]
        spare_id = max((contact.id for contact in result.contacts), default=0)
        for verdict in sorted(verdicts, key=lambda verdict: verdict.id):
            parts = [result.contacts[row] for row in sorted(owners) if owners[row] is verdict]
            if parts:
                contact = merged(parts)
            else:
                spare_id += 1
                contact = msgspec.structs.replace(stored_contact(verdict), id=spare_id)
            contact = msgspec.structs.replace(contact, label=verdict.name)
            listed.append(Reviewed(verdict.id, contact, verdict.places, verdict, lost=not parts))
        return sorted(listed, key=lambda one: one.contact.id)

    def corrected(self, snapshot: Snapshot) -> SurveyResult:
        """The survey as a person has corrected it."""
        if not (chart := self.chart):
            raise SonarError("there is no map yet: build it first")
        listed = self.reviewed(chart, snapshot)
        kept = [
            one.contact for one in listed if not one.verdict or one.verdict.status != "rejected"
        ]
        return replace(chart.result, contacts=kept)


def _owners(
    result: SurveyResult, places: Sequence[Point], verdicts: Sequence[Verdict]
) -> dict[int, Verdict]:
    """The decision that each contact falls under. A decided place takes at most one contact."""
    decided = [(place, verdict) for verdict in verdicts for place in verdict.places]
    if not decided or not places:
        return {}
    gates = np.array([max(MIN_GATE, contact.length / 2) for contact in result.contacts])
    offsets = np.array(places)[:, None] - [place for place, _ in decided]
    costs = np.linalg.norm(offsets, axis=2) / gates[:, None]
    pairs = optimal_pairs(np.where(costs < 1, costs, np.inf), 1)
    return {row: decided[column][1] for row, column in pairs.items()}
