"""What the page is told, as plain values for JSON."""

import math
from collections import Counter

import cv2
import numpy as np

from sonar_perception.records import Box, Grey
from sonar_perception.review.contacts import Chart, Reviewed
from sonar_perception.review.editing import label_over
from sonar_perception.review.recordings import Place
from sonar_perception.review.tasks import Task
from sonar_perception.review.workbench import Workbench
from sonar_perception.sonar.crops import visible_part
from sonar_perception.sonar.frame import FanGeometry
from sonar_perception.sonar.pictures import encode_png
from sonar_perception.stamps import SECOND

Answer = dict[str, object]

MAX_RINGS, RING_POINTS = 6, 61
THUMBNAIL_SIDE, THUMBNAIL_CONTEXT = 192, 1.6  # Pixels, and a multiple of the box's longer side.
THUMBNAIL_OUTLINE = (75, 194, 255)  # BGR.
PATH_POINTS = 2000
MAP_MARGIN = 1.0  # Metres.


def status(bench: Workbench) -> Answer:
    snapshot, library, fit = bench.project.snapshot(), bench.library, bench.coach.fit
    names: Counter[str] = Counter()
    for (source, name), count in snapshot.names.items():
        if source in library.recordings:
            names[name] += count
    background = (
        Task("Updating the timeline", bench.timeline.total, bench.timeline.done),
        Task("Scanning", library.count, bench.scanner.scanned),
    )
    tasks = [*(task for task in background if task.done < task.total), *bench.tasks.active]
    chart = bench.desk.chart
    return {
        "project": str(bench.project.folder),
        "revision": snapshot.revision,
        "history": bench.project.history()._asdict(),
        "recordings": [
            {"id": source, "name": one.name, "count": one.count, "rate": one.rate}
            for source, one in library.recordings.items()
        ],
        "names": [{"name": name, "count": count} for name, count in names.items()],
        "complete": sum(source in library.recordings for source, _ in snapshot.complete),
        "model": _model(bench),
        "timeline": bench.timeline.revision,
        "survey": {
            "possible": bench.desk.possible,
            "generation": chart.generation if chart else 0,
            "outdated": bool(chart and chart.model_generation != fit.generation),
        },
        "tasks": tasks,
        "warnings": library.warnings,
    }


def _model(bench: Workbench) -> Answer:
    teaching, fit = bench.coach.is_behind, bench.coach.fit
    checked = sum(
        source in bench.library.recordings for source, _ in bench.project.snapshot().checked
    )

    return {
        "base": bench.coach.base.name,
        "generation": fit.generation,
        "taught": fit.taught,
        "teaching": teaching and not bench.faults,
        "problem": next(iter(bench.faults), fit.problem),
        "extends": bench.coach.extend,
        "check": fit.check and fit.check._asdict(),
        "frames": len(fit.syllabus),
        "frames_left_out": 0 if teaching else checked - len(fit.syllabus),
    }


def frame(bench: Workbench, place: Place) -> Answer:
    shown, key = bench.library.frame(place), bench.library.key(place)
    snapshot, geometry = bench.project.snapshot(), shown.geometry
    elapsed = (shown.stamp - bench.library[place.source].first.stamp) / SECOND
    return {
        "key": key[1],
        "name": shown.name,
        "seconds": elapsed if shown.timed else None,
        "metres_per_pixel": geometry and float(geometry.metres_per_pixel),
        "to_metres": geometry and geometry.pixels_to_metres()[:2].tolist(),
        "rings": _rings(geometry) if geometry else [],
        "labels": snapshot.labels.get(key, []),
        "complete": key in snapshot.complete,
    }


def _rings(geometry: FanGeometry) -> list[Answer]:
    """Arcs at round ranges."""
    least = (geometry.range_max - geometry.range_min) / MAX_RINGS
    power = 10 ** math.floor(math.log10(least))
    step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= least)
    bearings = np.linspace(geometry.bearing_min, geometry.bearing_max, RING_POINTS)
    multiples = range(int(geometry.range_min / step) + 1, int(geometry.range_max / step + 0.01) + 1)
    return [
        {
            "range": round(n * step, 6),
            "points": geometry.fan.from_polar(n * step / geometry.metres_per_pixel, bearings)
            .round(2)
            .tolist(),
        }
        for n in multiples
    ]


def proposals(bench: Workbench, place: Place) -> list[Answer]:
    """The model's detections that no person has answered yet."""
    detections = bench.coach.proposals(bench.coach.fit, place)
    labels = bench.project.snapshot().labels.get(bench.library.key(place), ())
    shape = bench.library.frame(place).image.shape
    boxes = ((visible_part(one.box, shape), one) for one in detections)
    return [
        {"id": f"{place.number}/{row}/{box[:]}", "box": box, "name": one.label, "score": one.score}
        for row, (box, one) in enumerate(boxes)
        if not label_over(box, labels)
    ]


def timeline(bench: Workbench, source: int) -> Answer:
    numbers, snapshot = bench.library[source].numbers, bench.project.snapshot()
    threshold = bench.coach.fit.pipeline.threshold
    scores = [
        (place.number, round(best if (best := max(found, default=0)) >= threshold else 0, 2))
        for place, found in dict(bench.timeline.scores).items()
        if place.source == source
    ]
    lanes: dict[str, list[int]] = {"boxed": [], "carried": [], "complete": []}
    for key in snapshot.complete | snapshot.labels.keys():
        if key[0] == source and key[1] in numbers:
            boxed = any(label.is_object for label in snapshot.checked.get(key, ()))
            carried = any(label.origin == "carried" for label in snapshot.labels.get(key, ()))
            for lane, holds in zip(
                lanes.values(), (boxed, carried, key in snapshot.complete), strict=True
            ):
                if holds:
                    lane.append(numbers[key[1]])
    return {"stride": bench.timeline.stride, "scores": scores, **lanes}


def thumbnail(image: Grey, box: Box) -> bytes:
    """A box in its surroundings."""
    x, y, width, height = visible_part(box, image.shape)
    scale = THUMBNAIL_SIDE / (THUMBNAIL_CONTEXT * max(width, height))
    half = np.array([width, height]) * scale / 2
    shift = THUMBNAIL_SIDE / 2 - half - scale * np.array([x, y]) + (scale - 1) / 2
    matrix = np.column_stack([scale * np.eye(2), shift])
    square = cv2.cvtColor(cv2.warpAffine(image, matrix, (THUMBNAIL_SIDE,) * 2), cv2.COLOR_GRAY2BGR)
    start, end = np.rint(THUMBNAIL_SIDE / 2 + np.array([-half, half])).astype(int).tolist()
    return encode_png(np.asarray(cv2.rectangle(square, start, end, THUMBNAIL_OUTLINE, 2), np.uint8))


def contacts(bench: Workbench) -> Answer:
    chart, snapshot = bench.desk.chart, bench.project.snapshot()
    if not chart:
        return {"survey": None, "contacts": []}
    listed = bench.desk.reviewed(chart, snapshot)
    result = chart.result
    mosaic = list(map(float, result.mosaic.bounds)) if result.mosaic else None
    places = [place for one in listed for place in one.places]
    points = np.vstack(
        [*result.paths, np.reshape(places, (-1, 2)), np.reshape(mosaic or [], (-1, 2))]
    )
    survey = {
        "generation": chart.generation,
        "notes": result.notes,
        "compass": result.compass,
        "is_ned": result.is_ned,
        "mosaic": mosaic,
        "bounds": [
            *(points.min(axis=0) - MAP_MARGIN).tolist(),
            *(points.max(axis=0) + MAP_MARGIN).tolist(),
        ],
        "paths": [path[:: 1 + len(path) // PATH_POINTS].round(2).tolist() for path in result.paths],
        "set_aside": sum(one.navigation != bench.desk.navigation for one in snapshot.verdicts),
    }
    return {"survey": survey, "contacts": [_contact(bench, chart, one) for one in listed]}


def _contact(bench: Workbench, chart: Chart, reviewed: Reviewed) -> Answer:
    contact = reviewed.contact
    return {
        "key": reviewed.key,
        "id": contact.id,
        "name": contact.label,
        "score": contact.score,
        "status": reviewed.verdict and reviewed.verdict.status,
        "lost": reviewed.lost,
        "place": list(map(float, chart.result.east_north(contact.position))),
        "length": contact.length,
        "width": contact.width,
        "sightings": contact.sightings,
        "best": bench.desk.sighting(contact.best),
    }
