"""`pack`: any source as a ROS 2 bag."""

from pathlib import Path

from sonar_perception.io.bags import check_bag_output, writing_bag
from sonar_perception.io.labels.lookup import annotations_if_any, is_label_file
from sonar_perception.io.replay import labelled_messages
from sonar_perception.io.sources.bag import Bag
from sonar_perception.io.sources.opening import open_source
from sonar_perception.messages.boxes import boxes_message
from sonar_perception.settings import SensorSettings
from sonar_perception.settings.topics import REGIONS_TOPIC


def pack(
    source: Path, output: Path, sensor: SensorSettings, boxes: str | None, *, overwrite: bool
) -> str:
    """Write a source's frames unchanged, with their boxes."""
    check_bag_output(output, [source, boxes, sensor.sensor], overwrite=overwrite)
    recording, topic, count = open_source(source, sensor, any_topic=True), sensor.live_topic, 0
    if not is_label_file(boxes):
        # A raw format's pings become messages here, and that may take the sound speed.
        used = ("sensor", "image_topic", *["sound_speed"] * (not isinstance(recording.source, Bag)))
        sensor.refuse_unused(
            (name for name in sensor.values() if name not in used),
            "`pack` writes frames unchanged, and decodes them only to place a label file's boxes",
        )
    labels = annotations_if_any(recording.source, boxes)
    with writing_bag(output, overwrite=overwrite) as write:
        for time, message, listed in labelled_messages(recording, labels):
            if listed is not None:
                write(REGIONS_TOPIC, time, boxes_message(message.header, listed))
            write(topic, time, message)
            count += 1
    return f"wrote {count} frames to {output}"
