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
    from sonar_perception.commands import pack as command

    print(command.pack(source, output, sensor, boxes, overwrite=overwrite))
