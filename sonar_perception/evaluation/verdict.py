"""A scorecard as the sections of a report."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from sonar_perception.errors import SonarError
from sonar_perception.evaluation.detection import above, average_precision, f1_score, true_labels
from sonar_perception.evaluation.scorecard import Mistake, Scorecard
from sonar_perception.reports.overlay import PALETTE, draw_box, in_colour, letterboxed
from sonar_perception.reports.page import Picture, Section
from sonar_perception.reports.tables import Cell, Table, confusion_table, percent
from sonar_perception.sonar.pictures import encode_png

TABLES = ("summary", "thresholds", "classes", "confusion")
LOWEST_THRESHOLD = 0.05
THRESHOLDS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
PICTURE_SIDE = 240
TRAINED_ON = (
    "The model learned from this recording, so these figures flatter it. Score another dive."
)


class Sweep(NamedTuple):
    """A second pass with every proposal kept."""

    card: Scorecard
    alarms_per_minute: float  # The wanted rate.


def _precisions(card: Scorecard, suffix: str) -> dict[str, Cell]:
    by_class = [average_precision(card.frames, label) for label in true_labels(card.frames)]
    return {
        f"AP, any class{suffix}": round(average_precision(card.frames), 3),
        f"mAP{suffix}": round(float(np.mean(by_class)), 3) if by_class else None,
    }


def summary_table(
    card: Scorecard, sweep: Sweep | None, title: str, *, detecting: bool, live: bool
) -> Table:
    if not card.frames:
        raise SonarError("no labelled frame is left to score")
    figures: dict[str, Cell] = {
        "labelled frames": len(card.frames),
        "objects": sum(len(frame.truth) for frame in card.frames),
        "accuracy %": None if card.accuracy is None else percent(card.accuracy),
    }
    if detecting:
        figures["F1, found"] = round(f1_score(card.frames, named=False), 3)
        figures["F1, rightly named"] = round(f1_score(card.frames, named=True), 3)
        figures |= _precisions(card, ", at this threshold")
        figures["false alarms per minute"] = round(len(card.false_alarms) / card.minutes, 1)
    if sweep:
        figures |= _precisions(sweep.card, "")
        wanted = sweep.alarms_per_minute
        figures[f"threshold for {wanted:g} false alarms per minute"] = sweep.card.threshold_for(
            wanted, LOWEST_THRESHOLD
        )
    median, worst = 1000 * np.quantile(card.seconds or [0], [0.5, 0.99])
    figures |= {
        "latency ms": round(float(median), 2),
        "latency ms, 99th percentile": round(float(worst), 2),
    }
    if live:
        figures["lost frames"] = card.lost
    note = (
        "Accuracy counts the objects that were found. A match needs an overlap of 0.5." * detecting
    )
    rows = [list(figure) for figure in figures.items()]
    return Table(
        "summary",
        title,
        ["figure", "value"],
        rows,
        f"{TRAINED_ON * card.trained_on} {note}".strip(),
    )


def _class_table(card: Scorecard, sweep: Sweep | None) -> Table:
    counts = Counter(label for frame in card.frames for _, label in frame.truth)
    right = Counter(truth for truth, answer in card.pairs if truth == answer)
    frames = (sweep.card if sweep else card).frames
    rows: list[list[Cell]] = [
        [label, count, percent(right[label] / count), round(average_precision(frames, label), 3)]
        for label, count in sorted(counts.items())
    ]
    return Table("classes", "By class", ["class", "objects", "rightly named %", "AP"], rows)


def _threshold_table(card: Scorecard) -> Table:
    rows = []
    for threshold in THRESHOLDS:
        scores = (
            round(f1_score(above(card.frames, threshold), named=named), 3)
            for named in (False, True)
        )
        alarms = sum(found.objectness >= threshold for found in card.false_alarms)
        rows.append([threshold, *scores, round(alarms / card.minutes, 1)])
    columns = ["threshold", "F1, found", "F1, rightly named", "false alarms per minute"]
    return Table(
        "thresholds", "Other thresholds", columns, rows, "A false alarm is one box in one frame."
    )


def _picture(mistake: Mistake) -> Picture:
    picture = in_colour(mistake.image)
    draw_box(picture, mistake.box, "", PALETTE[0])
    x, y, width, height = mistake.box
    reach = max(width, height)
    top, left = (max(0, int(centre - reach)) for centre in (y + height / 2, x + width / 2))
    part = picture[top : top + int(2 * reach) + 1, left : left + int(2 * reach) + 1]
    shown = letterboxed(part if part.size else picture, PICTURE_SIDE, PICTURE_SIDE)
    return Picture(encode_png(shown), mistake.caption)


def sections(summary: Table, card: Scorecard, sweep: Sweep | None) -> list[Section]:
    return [
        Section("Summary", [summary, *([_threshold_table(sweep.card)] if sweep else [])]),
        Section("Classes", [_class_table(card, sweep), confusion_table(card.pairs)]),
        Section(
            "Worst mistakes", [_picture(mistake) for mistake in card.worst_mistakes] or ["None."]
        ),
    ]
