"""Contacts on seeded simulated surveys. The constants were chosen on other seeds."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sonar_perception import Frame, Model, Pipeline, SensorSettings, load_model
from sonar_perception.boxes import pairwise_iou
from sonar_perception.datasets.lessons import source_lessons
from sonar_perception.evaluation.contacts import Mark, score_contacts
from sonar_perception.evaluation.simulated_survey import SimulatedSurvey
from sonar_perception.models.catalogue import TEACHING_BASE
from sonar_perception.pipeline.pipeline import Regions
from sonar_perception.reports.tables import Cell, Table, percent
from sonar_perception.settings.survey import SurveySettings
from sonar_perception.simulation.world import Sighting
from sonar_perception.sonar.decoder import Decoder
from sonar_perception.survey.navigation import Navigation
from sonar_perception.survey.result import SurveyResult
from sonar_perception.survey.surveyor import Surveyor

SEEDS = range(119, 137)  # A little over an hour in all.
SURVEYS_PER_MODEL = 3
LESSON_SEEDS = 1000  # Added to a survey's seed, so that the lessons show another seabed.
SEABEDS = ("sand", "ripples", "rock")


class Condition(NamedTuple):
    name: str
    drift: float
    settings: SurveySettings = SurveySettings()


CONDITIONS = (Condition("drift of 0.5%", 0.005), Condition("exact navigation", 0))


@dataclass
class Tally:
    seconds: float = 0
    false: int = 0
    contacts_of: list[int] = field(default_factory=list)  # For each object in view.
    errors: list[float] = field(default_factory=list)  # As shares of the range.
    in_ellipse: list[bool] = field(default_factory=list)
    contact_named: list[bool] = field(default_factory=list)
    frame_named: list[bool] = field(default_factory=list)

    def figures(self) -> dict[str, Cell]:
        counts = np.array(self.contacts_of)
        return {
            "objects in view": len(counts),
            "exactly one contact, %": percent(np.mean(counts == 1)),
            "missed": int(np.sum(counts == 0)),
            "duplicated": int(np.sum(counts > 1)),
            "false contacts": self.false,
            "false an hour": round(self.false * 3600 / self.seconds, 1),
            "median error, % of range": round(100 * float(np.median(self.errors)), 2),
            "inside the 95% ellipse, %": percent(np.mean(self.in_ellipse)),
            "wrong names of contacts, %": percent(1 - np.mean(self.contact_named)),
            "wrong names in one frame, %": percent(1 - np.mean(self.frame_named)),
        }


class Flight:
    """One survey under one condition, from regions that all conditions share."""

    def __init__(self, survey: SimulatedSurvey, model: Model, condition: Condition) -> None:
        self.survey, self.pipeline = survey, Pipeline(model)
        self.surveyor = Surveyor(condition.settings)
        self.surveyor.threshold = self.pipeline.threshold
        self.surveyor.navigation = Navigation(condition.settings, live=False)
        for _, topic, message in survey.transforms(condition.drift):
            self.surveyor.navigation.receive(topic, message)

    def add(self, frame: Frame, regions: Regions) -> None:
        frame = frame._replace(pose=self.surveyor.navigation.place(frame).pose)
        self.surveyor.add(frame, self.pipeline.track_and_classify(frame, regions))

    def count(self, tally: Tally, ranges: dict[int, list[float]]) -> None:
        """`ranges` holds those at which each object was wholly in view."""
        self.surveyor.flush()
        result = SurveyResult(self.surveyor.contacts(), "map")
        contacts = [
            Mark(str(c.id), c.label, complex(*c.position[:2]), result.ellipse(c))
            for c in result.contacts
        ]
        known = [Mark("", t.label, complex(*t.centre()[:2])) for t in self.survey.targets]
        score = score_contacts(contacts, known)
        tally.seconds += self.survey.seconds
        tally.false += len(score.false)
        for index, seen_at in ranges.items():
            match = score.matches[index]
            tally.contacts_of.append(bool(match.contact) + len(match.duplicates))
            if match.contact:
                tally.errors.append(match.error / np.median(seen_at))
                tally.in_ellipse.append(match.is_in_ellipse)
                tally.contact_named.append(match.is_named_rightly)


Shot = tuple[Frame, Regions, Sequence[Sighting]]


def taught_model(seed: int, seabed: str, base: str = TEACHING_BASE) -> Model:
    with tempfile.TemporaryDirectory() as folder:
        bag = Path(folder) / "lessons.mcap"
        SimulatedSurvey(LESSON_SEEDS + seed, seabed=seabed).record_lessons(bag)
        return load_model(base).teach_frames(list(source_lessons(bag, SensorSettings(), None)))


def shots_of(survey: SimulatedSurvey, model: Model) -> Iterator[Shot]:
    decoder, pipeline = Decoder(), Pipeline(model)
    for raw, sightings in survey.frames():
        frame = decoder.decode(raw)
        yield frame, pipeline.extract_regions(frame), sightings


def fly(
    survey: SimulatedSurvey, model: Model, shots: Iterable[Shot], tallies: dict[Condition, Tally]
) -> list[Flight]:
    flights = [Flight(survey, model, condition) for condition in tallies]
    untracked, ranges, named = Pipeline(model, track=False), {}, []
    for frame, regions, sightings in shots:
        for flight in flights:
            flight.add(frame, regions)
        found = untracked.track_and_classify(frame, regions)
        for index, label, box, _ in (seen for seen in sightings if seen.is_whole):
            centre = frame.geometry.forward_and_left(box.x + box.width / 2, box.y + box.height / 2)
            ranges.setdefault(index, []).append(np.hypot(*centre))
            iou = pairwise_iou(box, [detection.box for detection in found])[0]
            if iou.max(initial=0) >= 0.5:
                named.append(found[iou.argmax()].label == label)
    for flight, tally in zip(flights, tallies.values(), strict=True):
        flight.count(tally, ranges)
        tally.frame_named += named
    return flights


def table_of(title: str, tallies: dict[Condition, Tally]) -> Table:
    columns = [tally.figures() for tally in tallies.values()]
    rows = [[name, *(column[name] for column in columns)] for name in columns[0]]
    return Table("", title, ["", *(condition.name for condition in tallies)], rows)


def tables(base: str = TEACHING_BASE) -> Iterator[Table]:
    tallies = {condition: Tally() for condition in CONDITIONS}
    for number, seed in enumerate(SEEDS):
        seabed = SEABEDS[number // SURVEYS_PER_MODEL % len(SEABEDS)]
        if number % SURVEYS_PER_MODEL == 0:
            model = taught_model(seed, seabed, base)
        survey = SimulatedSurvey(seed, seabed=seabed)
        fly(survey, model, shots_of(survey, model), tallies)
    yield table_of(f"{len(SEEDS)} simulated surveys, with models taught from 20 frames", tallies)
