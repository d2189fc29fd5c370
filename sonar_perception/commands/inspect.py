"""What a recording holds, and how to launch the node for it."""

from dataclasses import replace
from pathlib import Path

from sonar_perception.commands.inspect_stream import StreamSummary
from sonar_perception.errors import SonarError
from sonar_perception.io.sources.bag import Bag
from sonar_perception.io.sources.opening import open_source
from sonar_perception.messages import wire
from sonar_perception.records import Grey
from sonar_perception.reports.fan_picture import HEIGHT
from sonar_perception.reports.overlay import contact_sheet
from sonar_perception.reports.pictures import picture_output, save_picture
from sonar_perception.settings import SensorSettings
from sonar_perception.settings.launching import launch_line
from sonar_perception.settings.sensor import presets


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
            c.topic: c.msgtype
            for c, n in source.channels.items()
            if n and wire.carries_frames(c.msgtype)
        }
        chosen = topics if topics and not settings.image_topic else [source.topic]
        variants = [
            _with_driver_preset(replace(settings, image_topic=topic), topics.get(topic, wire.IMAGE))
            for topic in chosen
        ]
    rows, launches, errors = [], [], []
    for variant in variants:
        recording = open_source(path, variant)
        lines += ["", variant.image_topic or "frames"]
        try:
            summary = StreamSummary(recording)
        except SonarError as error:
            errors.append(error)
            lines.append(f"  {error}")
            continue
        lines += [f"  {name:<11}{value}" for name, value in summary.facts().items()]
        rows.append((variant.image_topic or path.name, summary.pictures))
        launches.append(_launch_line(path, variant, plain=summary.shows_crops))
    if not rows:
        raise errors[0]
    width = max(sample.shape[1] for _, samples in rows for sample in samples)
    sheet = contact_sheet(rows, width, HEIGHT)
    return "\n".join((*lines, "", "Launch with:", *launches)), sheet


def _with_driver_preset(settings: SensorSettings, msgtype: str) -> SensorSettings:
    """A sonar message on a topic that names its driver gets that driver's preset."""
    topic = f"/{(settings.image_topic or '').lstrip('/')}"
    if settings.sensor or msgtype in (wire.IMAGE, wire.COMPRESSED) or topic.startswith("/sonar/"):
        return settings
    names = (name for name in presets() if SensorSettings(sensor=name).live_topic == topic)
    return replace(settings, sensor=next(names, None))


def _launch_line(path: Path, settings: SensorSettings, *, plain: bool) -> str:
    given = settings.values()
    arguments = {"bag": path.resolve(), **given, **({"regions": "frame"} if plain else {})}
    return launch_line(**arguments)
