"""Detections as RViz markers. Only those with a position in metres get one."""

from collections.abc import Sequence

from builtin_interfaces.msg import Time
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from sonar_perception.pipeline.detection import Detection
from sonar_perception.reports.overlay import caption, colour_of
from sonar_perception.sonar.frame import Frame
from sonar_perception.stamps import SECOND

TEXT_HEIGHT = 0.03  # As a share of the range.


def marker_colour(label: str, alpha: float = 1.0) -> ColorRGBA:
    blue, green, red = (level / 255 for level in colour_of(label))
    return ColorRGBA(r=red, g=green, b=blue, a=alpha)


def markers_message(frame: Frame, detections: Sequence[Detection]) -> MarkerArray:
    """Each box is as tall as the beam, because the object may be anywhere in that height."""
    seconds, nanoseconds = divmod(frame.stamp, SECOND)
    header = Header(stamp=Time(sec=seconds, nanosec=nanoseconds), frame_id=frame.frame_id)
    markers = [Marker(header=header, action=Marker.DELETEALL)]
    for number, found in enumerate(detections):
        if not (found.position and frame.geometry):
            continue
        box, text = (
            Marker(
                header=header,
                ns=name,
                id=number,
                type=shape,
                color=marker_colour(found.label, alpha),
            )
            for name, shape, alpha in (
                ("boxes", Marker.CUBE, 0.4),
                ("labels", Marker.TEXT_VIEW_FACING, 1.0),
            )
        )
        for place in (box.pose.position, text.pose.position):
            place.x, place.y, place.z = found.position[:3]
        box.scale.x, box.scale.y, box.scale.z = (
            (12 * found.position.covariance.diagonal()) ** 0.5
        ).tolist()
        text.text, text.scale.z = caption(found), TEXT_HEIGHT * frame.geometry.range_max
        markers += [box, text]
    return MarkerArray(markers=markers)
