"""A scorecard as the sections of a report. Found, missed and false always come first."""

from collections import Counter

import numpy as np

from sonar_perception.errors import SonarError
from sonar_perception.evaluation.detection import Scoring
from sonar_perception.evaluation.mistakes import LEGEND, mistake_picture
from sonar_perception.evaluation.scorecard import MISSED, Scorecard
from sonar_perception.reports.page import Picture, Section
from sonar_perception.reports.tables import Cell, Table, confusion_table, percent

TABLES = ("summary", "thresholds", "classes", "confusion")
LOWEST_THRESHOLD = 0.05
THRESHOLDS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
DEFAULT_ALARMS_PER_MINUTE = 1.0
TRAINED_ON = (
    "The model learned from this recording, so these figures flatter it. Score another dive."
)
MATCHING = "An object is found at an IoU of 0.5. Accuracy counts only the objects that were found."

Figures = dict[str, Cell]


def _precisions(scoring: Scoring, suffix: str) -> Figures:
    by_class = [scoring.average_precision(label) for label in scoring.classes]
    return {
        f"AP, any class{suffix}": round(scoring.by_objectness().average_precision(), 3),
        f"mAP{suffix}": round(float(np.mean(by_class)), 3) if by_class else None,
    }


def _f1_scores(scoring: Scoring) -> Figures:
    return {
        "F1, found": round(scoring.f1(named=False), 3),
        "F1, rightly named": round(scoring.f1(named=True), 3),
    }


def _false_alarm_rate(card: Scorecard, false: int) -> Figures:
    """Stills have no time between them, so they get no rate per minute."""
    if minutes := card.minutes:
        return {"false alarms per minute": round(false / minutes, 1)}
    return {"false alarms per frame": round(false / len(card.frames), 3)}


def _threshold_advice(card: Scorecard, alarms_per_minute: float | None) -> Figures:
    if not (card.sweep and (minutes := card.minutes)):
        return {}
    wanted = DEFAULT_ALARMS_PER_MINUTE if alarms_per_minute is None else alarms_per_minute
    threshold = card.sweep.threshold_for(wanted * minutes, LOWEST_THRESHOLD)
    return {f"threshold for {wanted:g} false alarms per minute": threshold}


def summary_table(
    card: Scorecard, title: str, alarms_per_minute: float | None, *, detecting: bool, live: bool
) -> Table:
    if not card.frames:
        raise SonarError("no labelled frame is left to score")
    counts, figures = card.counts, Figures()
    if detecting or counts.missed or counts.false:
        figures |= {"found": counts.found, "missed": counts.missed, "false": counts.false}
    figures |= {
        "rightly named": counts.rightly_named,
        "wrongly named": counts.wrongly_named,
        "not named": counts.unnamed,
        "objects": counts.found + counts.missed,
        "labelled frames": len(card.frames),
    }
    if detecting:
        figures |= _f1_scores(card.reported)
    figures["accuracy %"] = percent(counts.rightly_named / counts.found) if counts.found else None
    if detecting:
        figures |= _precisions(card.reported, ", at this threshold")
        figures |= _false_alarm_rate(card, counts.false)
    if card.sweep:
        figures |= _precisions(card.sweep, "") | _threshold_advice(card, alarms_per_minute)
    median, worst = (1000 * np.quantile(card.seconds or [0], [0.5, 0.99])).round(2).tolist()
    figures |= {"latency ms": median, "latency ms, 99th percentile": worst}
    if live:
        figures["lost frames"] = card.lost
    note = f"{TRAINED_ON * card.trained_on} {MATCHING * detecting}".strip()
    return Table("summary", title, ["figure", "value"], list(figures.items()), note)


def _class_table(card: Scorecard) -> Table:
    counts = Counter(label for frame in card.frames for _, label in frame.truth)
    pairs = Counter(card.pairs)
    rows: list[list[Cell]] = [
        [
            label,
            count,
            count - pairs[label, MISSED],
            pairs[label, MISSED],
            percent(pairs[label, label] / count),
            round((card.sweep or card.reported).average_precision(label), 3),
        ]
        for label, count in sorted(counts.items())
    ]
    columns = ["class", "objects", "found", "missed", "rightly named %", "AP"]
    return Table("classes", "By class", columns, rows)


def _threshold_table(card: Scorecard, sweep: Scoring) -> Table:
    rows: list[Figures] = []
    for threshold in THRESHOLDS:
        reported = sweep.above(threshold)
        found, missed, false = reported.counts(named=False)
        counts: Figures = {"threshold": threshold, "found": found, "missed": missed, "false": false}
        rows.append(counts | _f1_scores(reported) | _false_alarm_rate(card, false))
    cells = [list(row.values()) for row in rows]
    note = "A false alarm is one box in one frame."
    return Table("thresholds", "Other thresholds", list(rows[0]), cells, note)


def sections(summary: Table, card: Scorecard) -> list[Section]:
    mistakes: list[Picture | str] = [mistake_picture(mistake) for mistake in card.worst_mistakes]
    return [
        Section(
            "Summary", [summary, *([_threshold_table(card, card.sweep)] if card.sweep else [])]
        ),
        Section("Classes", [_class_table(card), confusion_table(card.pairs)]),
        Section("Worst mistakes", [LEGEND, *mistakes] if mistakes else ["None."]),
    ]
