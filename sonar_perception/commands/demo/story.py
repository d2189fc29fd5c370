"""The demo's steps, whichever way the frames are answered."""

import math
import shlex
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from sonar_perception.commands.demo.outputs import (
    DIVE,
    LESSONS,
    MODEL,
    OBJECT_COLUMNS,
    OBJECTS,
    PICTURE,
)
from sonar_perception.commands.teach import Teaching, teach
from sonar_perception.errors import SonarError
from sonar_perception.evaluation.contacts import Mark, score_contacts
from sonar_perception.evaluation.simulated_survey import CLASSES, LESSON_FRAMES, SimulatedSurvey
from sonar_perception.io.csv_files import csv_bytes
from sonar_perception.io.files import write_whole
from sonar_perception.messages import wire
from sonar_perception.records import Grey
from sonar_perception.reports.overlay import write_text
from sonar_perception.reports.pictures import save_picture
from sonar_perception.settings import PipelineSettings, SensorSettings
from sonar_perception.simulation.world import Target
from sonar_perception.stamps import SECOND
from sonar_perception.survey.result import SurveyResult

LESSON_SURVEY = SimulatedSurvey(seed=1)
SURVEY = SimulatedSurvey(seed=2, objects=12, lanes=3, lane_length=24)
FRAMES_A_LINE = 10


class Seen(NamedTuple):
    """What came of one frame. Alerts may also come after the last."""

    detections: wire.Message | None
    overlay: Grey | None
    alerts: list[wire.Message]


def say(text: str) -> None:
    print(text, flush=True)


def teach_simulated(folder: Path, settings: PipelineSettings, sensor: SensorSettings) -> Path:
    say(
        f"1. Teaching {', '.join(CLASSES)} from {LESSON_FRAMES} boxed frames of a simulated dive..."
    )
    LESSON_SURVEY.record_lessons(folder / LESSONS)
    job = Teaching(folder / LESSONS, sensor, model=settings.model, tap=settings.tap)
    teach(job, folder / MODEL, overwrite=True)
    return folder / MODEL


def record_simulated(folder: Path) -> list[Target]:
    say(
        f"2. Surveying another seabed: {SURVEY.objects} objects among stones and fish, "
        f"{SURVEY.lanes} lanes, drifting navigation..."
    )
    targets = SURVEY.record(folder / DIVE)
    rows = (
        (number, target.label, *target.centre().round(3).tolist(), round(math.degrees(target.yaw)))
        for number, target in enumerate(targets, 1)
    )
    write_whole(folder / OBJECTS, csv_bytes([OBJECT_COLUMNS.split(","), *rows]))
    return targets


def watch(answers: Iterable[Seen], folder: Path, *, simulated: bool) -> None:
    """Print what arrives, and save the frame with the most in it."""
    best, picture, count, start = -1.0, None, 0, 0
    for message, overlay, alerts in answers:
        if message is not None:
            count, start = count + 1, start or wire.stamp_of(message)
            if count % FRAMES_A_LINE == 1 and not simulated:
                found = ", ".join(map(_describe, message.detections))
                say(f"{_time(message, start)}  {found or 'nothing'}")
            worth = sum(detection.results[0].hypothesis.score for detection in message.detections)
            if overlay is not None and worth > best:
                best, picture = worth, overlay.copy()
        for alert in alerts:
            say(f"{_time(alert, start)}  alert: {_describe(alert)} in {alert.header.frame_id}")
    if picture is None:
        raise SonarError("no frame was answered: see the messages above")
    if simulated:
        write_text(picture, "simulated", 0, len(picture))
    save_picture(folder / PICTURE, picture)
    say(f"{count} frames answered. Picture: {folder / PICTURE}")


def _time(message: wire.Message, start: int) -> str:
    return f"{(wire.stamp_of(message) - start) / SECOND:7.1f} s"


def _describe(detection: wire.Message) -> str:
    best, place = detection.results[0].hypothesis, detection.results[0].pose.pose
    text = f"{best.class_id} {best.score:.2f}"
    if place.orientation.w:
        text += f" at ({place.position.x:.1f}, {place.position.y:.1f}, {place.position.z:.1f}) m"
    return f"#{detection.id} {text}" if detection.id else text


def verdict(result: SurveyResult, targets: Sequence[Target]) -> str:
    contacts = [Mark(str(c.id), c.label, complex(*c.position[:2])) for c in result.contacts]
    score = score_contacts(contacts, [Mark("", t.label, complex(t.x, t.y)) for t in targets])
    named = sum(bool(match.is_named_rightly) for match in score.found)
    return (
        f"Of the {len(targets)} objects in view, {len(score.found)} were found and {named} rightly "
        f"named. Duplicated: {len(score.duplicated)}. False: {len(score.false)}."
    )


def next_steps(folder: Path, source: Path | None) -> str:
    def path(name: str) -> str:
        return shlex.quote(str(folder / name))

    if source:
        own = shlex.quote(str(source))
        steps = {
            "Check how its frames are read": f"inspect {own}",
            "Draw twenty boxes, and teach your own objects": f"review {own}",
        }
    else:
        survey = f"{path(DIVE)} --model {path(MODEL)}"
        steps = {
            "Look through the frames, and correct the contacts": f"review {survey}",
            "Export the contacts for a chart": f"survey {survey} -o contacts.geojson",
            "Score them": f"evaluate {survey} --positions {path(OBJECTS)}",
            "Run the node on a recording of your own": "demo my_dive",
        }
    lines = (f"  {what}:\n    sonar-perception {command}" for what, command in steps.items())
    return "\n".join(["", "Try next, with .venv active:", *lines])
