"""What `survey` costs beside `classify`, and what a frame costs among 10,000 contacts."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import msgspec
import numpy as np

from benchmarks.costs import cost_of
from benchmarks.surveys import shots_of, taught_model
from sonar_perception import Pipeline
from sonar_perception.evaluation.simulated_survey import SimulatedSurvey
from sonar_perception.records import Box
from sonar_perception.reports.tables import Table
from sonar_perception.settings import SurveySettings
from sonar_perception.survey.contact import View, as_matrix
from sonar_perception.survey.navigation import Navigation
from sonar_perception.survey.passes import Pass, Progress
from sonar_perception.survey.site import Site
from sonar_perception.survey.store import ContactStore, MapState
from sonar_perception.survey.surveyor import Surveyor

# At 10 Hz, with the same objects for each square metre.
MINUTES = {
    6: SimulatedSurvey(201, objects=55, lanes=5, lane_length=66, rate=10),
    60: SimulatedSurvey(202, objects=640, lanes=20, lane_length=173, rate=10),
}
CONTACTS, CONTACT_SPACING = 10_000, 3.0  # Metres.
PICTURE_BYTES = 3000


def fill_store(path: Path, count: int = CONTACTS) -> Path:
    """Contacts on a square grid around the origin of `map`."""
    view, side, sites = View("", 0, 0, Box(0, 0, 9, 9), "old", 0.9), round(count**0.5), {}
    for number in range(1, count + 1):
        x, y = (CONTACT_SPACING * (step - side / 2) for step in divmod(number, side))
        found = Pass(
            position=(x, y, 0.0),
            covariance=as_matrix(0.01 * np.eye(3)),
            line_of_sight=(1.0, 0.0, 0.0),
            length=0.7,
            width=0.5,
            motion="still",
            sightings=20,
            support=20.0,
            votes={"old": 18.0},
            first_seen=0,
            last_seen=0,
            progress=Progress(),
            views=(view,) * 8,
            best=view,
            picture=bytes(PICTURE_BYTES),
            picture_worth=0.5,
        )
        sites[number] = msgspec.json.encode(Site({number: found}, number, alerted=True))
    ContactStore(path).save(MapState("map", count, count), sites)
    return path


def commands_table(folder: Path, model: Path, surveys: dict[int, SimulatedSurvey]) -> Table:
    rows = []
    for minutes, survey in surveys.items():
        survey.record(bag := folder / "bag")
        runs = ("classify", "csv"), ("survey", "csv"), ("survey", "html")
        costs = [
            cost_of(name, bag, "--model", model, "-o", folder / f"o.{end}", "--overwrite")
            for name, end in runs
        ]
        for (name, end), (seconds, cpu, memory) in zip(runs, costs, strict=True):
            ratios = round(seconds / costs[0][0], 2), round(cpu / costs[0][1], 2)
            rows.append([minutes, f"{name} to {end}", round(seconds, 1), *ratios, round(memory)])
    columns = ["minutes", "command", "s", "x classify", "x its CPU", "peak MB"]
    return Table("", "A simulated survey at 10 Hz", columns, rows)


def crowded_table(folder: Path, model: Path) -> Table:
    survey, pipeline, rows = SimulatedSurvey(203, 12, 2, rate=10), Pipeline(model), []
    navigation = Navigation(SurveySettings(), live=False)
    for _, topic, message in survey.transforms(0.005):
        navigation.receive(topic, message)
    frames = []
    for frame, regions, _ in shots_of(survey, pipeline.model):
        frame = frame._replace(pose=navigation.place(frame).pose)
        frames.append((frame, pipeline.track_and_classify(frame, regions)))
    for count in (0, CONTACTS):
        surveyor = Surveyor(SurveySettings(), fill_store(folder / "all.db") if count else None)
        surveyor.navigation, times = navigation, []
        for frame, detections in frames:
            started = time.process_time()
            surveyor.add(frame, detections)
            times.append(1000 * (time.process_time() - started))
        rows.append([count, round(np.mean(times), 3), round(np.percentile(times, 99), 3)])
    return Table("", "Placing and mapping one frame", ["contacts", "mean ms", "p99"], rows)


def tables() -> Iterator[Table]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        taught_model(0, "sand").save(model := folder / "taught.sonar")
        yield crowded_table(folder, model)
        yield commands_table(folder, model, MINUTES)
