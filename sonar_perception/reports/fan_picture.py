"""A picture with the fan that the decoder found on it, for a person to check."""

import cv2
import numpy as np

from sonar_perception.records import Grey
from sonar_perception.reports.overlay import letterboxed, write_text
from sonar_perception.sonar.fan import Fan, Table

HEIGHT, WIDTHS = 320, (120, 480)
GREEN = (80, 230, 80)
SUBPIXEL_BITS = 4
LABEL_BEARING = np.radians(75)  # On a wide fan, the sides are named no further astern than this.


def fan_picture(picture: Grey, fan: Fan | None, caption: str = "") -> Grey:
    """A BGR thumbnail with the fan's outline, its apex, and its sides named as seen from it."""
    height, width = picture.shape[:2]
    cell = np.array([int(np.clip(HEIGHT * width / height, *WIDTHS)), HEIGHT])
    thumbnail = letterboxed(picture, *cell.tolist())
    scale = (cell / (width, height)).min()

    def placed(points: Table) -> Table:
        return np.asarray((points - (width / 2, height / 2)) * scale + cell / 2)

    if fan:
        outline = np.rint((placed(fan.outline()) - 0.5) * 2**SUBPIXEL_BITS).astype(np.int32)
        cv2.polylines(thumbnail, [outline], True, GREEN, 1, cv2.LINE_AA, SUBPIXEL_BITS)
        x, y = np.rint(placed(np.array(fan[:2]))).astype(int).tolist()
        cv2.drawMarker(thumbnail, (x, y), GREEN, cv2.MARKER_CROSS, 10)
        for side, bearing in (("PORT", fan.bearing_max), ("STBD", fan.bearing_min)):
            radius = (fan.near + 2 * fan.far) / 3
            x, y = placed(fan.from_polar(radius, np.clip(bearing, -LABEL_BEARING, LABEL_BEARING)))
            write_text(thumbnail, side, x - 18, min(y + 8, HEIGHT), GREEN)
    if caption:
        write_text(thumbnail, caption, 0, HEIGHT)
    return thumbnail
