"""What a recording holds, and how to launch the node for it."""

import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np

from sonar_perception.errors import SonarError
from sonar_perception.io.sources.bag import Bag
from sonar_perception.io.sources.opening import Recording, open_source
from sonar_perception.messages import wire
from sonar_perception.records import Grey
from sonar_perception.reports.overlay import contact_sheet, letterboxed, write_text
from sonar_perception.reports.pictures import picture_output, save_picture
from sonar_perception.settings import SensorSettings
from sonar_perception.sonar.frame import Frame
from sonar_perception.sonar.levels import TOO_SATURATED, measure_levels
from sonar_perception.stamps import SECOND, median_period

SHEET_FRAMES, SHEET_HEIGHT, SHEET_MAX_WIDTH = 5, 320, 400
GAP_PERIODS = 2.5
FORMS_SHOWN = 5


def inspect(source: Path, sensor: SensorSettings, output: Path | None, *, overwrite: bool) -> str:
    default = Path(f"{source.resolve().stem}-sheet.png")
    sheet = picture_output(output, default, [source, sensor.sensor], overwrite=overwrite)
    description, picture = inspect_source(source, sensor)
    save_picture(sheet, picture)
    return f"Contact sheet: {sheet}\n{description}"


def inspect_source(path: Path, settings: SensorSettings) -> tuple[str, Grey]:
    """A description that ends with launch lines, and a contact sheet."""
    source = open_source(path, settings).source
    lines, variants = [f"{path}: {source.kind}"], [settings]
    if isinstance(source, Bag):
        lines += [
            f"  {c.topic}  {c.msgtype}  {count} messages" for c, count in source.channels.items()
        ]
        topics = {
            c.topic: None
            for c, n in source.channels.items()
            if n and wire.carries_frames(c.msgtype)
        }
        chosen = topics if topics and not settings.image_topic else [source.topic]
        variants = [replace(settings, image_topic=topic) for topic in chosen]
    rows, launches, errors = [], [], []
    for variant in variants:
        recording = open_source(path, variant)
        lines += ["", variant.image_topic or "frames"]
        try:
            facts, samples = _survey(recording)
        except SonarError as error:
            errors.append(error)
            lines.append(f"  {error}")
            continue
        lines += [f"  {name:<11}{value}" for name, value in facts.items()]
        rows.append((variant.image_topic or path.name, samples))
        launches.append(_launch_line(path, variant, plain=recording.decoder.layout == "plain"))
    if not rows:
        raise errors[0]
    width = max(sample.shape[1] for _, samples in rows for sample in samples)
    return "\n".join((*lines, "", "Launch with:", *launches)), contact_sheet(
        rows, width, SHEET_HEIGHT
    )


def _survey(recording: Recording) -> tuple[dict[str, str], list[Grey]]:
    stamps, levels = [], []
    samples: list[Grey] = []
    forms: dict[str, None] = {}
    ranges = set()
    wanted = np.unique(
        np.linspace(0, recording.source.count - 1, SHEET_FRAMES).astype(int)
    ).tolist()
    for number, frame in recording.numbered():
        stamps.append(frame.stamp)
        levels.append(measure_levels(frame.image))
        forms[recording.decoder.form] = None
        if frame.geometry:
            ranges.add((round(frame.geometry.range_min, 1), round(frame.geometry.range_max, 1)))
        if not samples or (len(samples) < len(wanted) and number >= wanted[len(samples)]):
            samples.append(_marked(frame))
    mean, saturated = np.mean(levels, axis=0)
    more = f", and {len(forms) - FORMS_SHOWN} more" * (len(forms) > FORMS_SHOWN)
    facts = {
        "frames": f"{len(stamps)} usable, {recording.refused.total()} refused",
        "form": "; ".join(list(forms)[:FORMS_SHOWN]) + more,
        "range": ", ".join(f"{near} to {far} m" for near, far in sorted(ranges)[:FORMS_SHOWN])
        or "unknown, so no positions in metres: set range_max",
        **(_timing(stamps) if recording.source.kind != "images" else {}),
        "level": f"mean {mean:.0f} of 255",
        "saturation": f"{saturated:.1%}"
        + ": too much, lower the gain" * bool(saturated > TOO_SATURATED),
    }
    if recording.decoder.layout == "plain":
        facts["layout"] = (
            "no fan outline, so each image is taken as one crop. If it is polar, set sensor, or "
            "fov and range_max. If it is part of a fan, set layout to fan"
        )
    return facts, samples


def _timing(stamps: list[int]) -> dict[str, str]:
    steps = np.diff(stamps) / SECOND
    if (usual := median_period(stamps)) is None:
        return {"rate": "unknown: the stamps do not advance"}
    period = usual / SECOND
    gaps, stalls = steps[steps > GAP_PERIODS * period], int((steps <= 0).sum())
    facts = {
        "rate": f"{1 / period:.1f} Hz over {steps.clip(0).sum():.1f} s",
        "gaps": f"{len(gaps)}, the longest {gaps.max():.2f} s" if len(gaps) else "none",
    }
    return facts | ({"stamps": f"{stalls} repeat or run backwards"} if stalls else {})


def _marked(frame: Frame) -> Grey:
    height, width = frame.image.shape
    picture = letterboxed(
        frame.image, int(np.clip(SHEET_HEIGHT * width / height, 120, SHEET_MAX_WIDTH)), SHEET_HEIGHT
    )
    write_text(picture, "LEFT", 0, SHEET_HEIGHT)
    write_text(picture, "RIGHT", picture.shape[1], SHEET_HEIGHT)
    return picture


def _launch_line(path: Path, settings: SensorSettings, *, plain: bool) -> str:
    given = {name: value for name, value in vars(settings).items() if value is not None}
    arguments = {"bag": path.resolve(), **given, **({"regions": "frame"} if plain else {})}
    words = (shlex.quote(f"{name}:={value}") for name, value in arguments.items())
    return " ".join(("ros2 launch sonar_perception classify.launch.py", *words))
