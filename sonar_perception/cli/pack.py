"""`pack`: any source as a ROS 2 bag."""

from sonar_perception.cli.options import Boxes, Output, Overwrite, SourcePath, with_settings
from sonar_perception.settings import SensorSettings


@with_settings
def pack(
    source: SourcePath,
    output: Output,
    sensor: SensorSettings,
    boxes: Boxes = None,
    overwrite: Overwrite = False,
) -> None:
    """Write a source's frames, unchanged, to a ROS 2 bag: a folder, or an .mcap file."""
    from sonar_perception.files import check_apart
    from sonar_perception.labels.lookup import find_annotations, has_boxes
    from sonar_perception.outputs import bags
    from sonar_perception.sources.opening import open_source

    check_apart(output, source, boxes)
    recording = open_source(source, sensor, any_topic=True)
    labels = (
        find_annotations(recording.source, boxes) if has_boxes(recording.source, boxes) else None
    )
    count = bags.pack(recording, labels, output, sensor.live_topic, overwrite=overwrite)
    print(f"wrote {count} frames to {output}")
