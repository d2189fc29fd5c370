"""A frame before and after decoding."""

from typing import Any, NamedTuple

from numpy.typing import ArrayLike, NDArray

from sonar_perception.boxes import box_rows
from sonar_perception.errors import SonarError
from sonar_perception.records import Grey
from sonar_perception.sonar.beams import Beams, PolarPicture
from sonar_perception.sonar.fan import Fan, FanGeometry, Table
from sonar_perception.sonar.upright import UprightView, upright_view

__all__ = ["Beams", "FanGeometry", "Frame", "RawFrame", "check_size"]

MAX_SIDE = 16_384
MAX_PIXELS = 1 << 25


def check_size(height: int, width: int) -> None:
    """Called on a header's claim, before any memory is taken."""
    if height < 1 or width < 1:
        raise SonarError(f"the frame is empty ({width}x{height})")
    if max(height, width) > MAX_SIDE or height * width > MAX_PIXELS:
        raise SonarError(
            f"a {width}x{height} frame is past the limit of {MAX_SIDE} a side "
            f"and {MAX_PIXELS} pixels"
        )


class RawFrame(NamedTuple):
    """Pixels as the driver sent them: any number type, grey or BGR, fan or polar."""

    pixels: NDArray[Any]
    stamp: int = 0
    frame_id: str = "sonar"
    beams: Beams | None = None
    name: str = ""  # The file's, in a folder of images.
    timed: bool = True  # False where the source has no clock, and the stamp is invented.
    axes: str | None = None  # Those of `frame_id`, where the message shows them.


class Frame(NamedTuple):
    """One decoded picture. Every box in the package is in the pixels of its `image`.

    Attributes:
        image: Grey `uint8` levels, where 0 to 255 spans about 80 dB. A drawn fan keeps the
            source picture's pixels, with all else made black. Polar data is drawn as a fan with
            its apex down. Any other picture is taken as a crop.
        stamp: The time in nanoseconds.
        frame_id: The coordinate frame of the sonar, in which positions are given.
        geometry: What places pixels in metres, or None where the range is unknown.
        name: The file's name, in a folder of images.
        timed: False where the source has no clock, and the stamp is invented.
        fan: The fan's outline in pixels, or None for a crop. It needs no range.
        polar: The polar picture that `image` was drawn from, or None.
        doubt: Why the picture can serve as a crop only, or None.
        pose: The 4x4 matrix from the sonar's forward, left and up to the world, where known.

    Example:
        >>> for frame in sp.open_source("dive.mcap"):
        ...     print(frame.stamp, frame.image.shape, frame.geometry.range_max)
    """

    image: Grey
    stamp: int = 0
    frame_id: str = "sonar"
    geometry: FanGeometry | None = None
    name: str = ""
    timed: bool = True
    fan: Fan | None = None
    polar: PolarPicture | None = None
    doubt: str | None = None
    pose: Table | None = None

    def require_fan(self) -> None:
        """Refuse a picture that may be polar, where a detector would answer wrongly."""
        if self.doubt:
            raise SonarError(self.doubt)

    def upright(self) -> UprightView:
        """The fan with its apex down and its margins cut, and box maps to it and back."""
        return upright_view(self.image, self.fan)

    @property
    def source_shape(self) -> tuple[int, ...]:
        """The height and width of the picture as the source holds it."""
        return self.polar.shape if self.polar else self.image.shape

    def from_source(self, boxes: ArrayLike) -> Table:
        """Boxes drawn on the source's picture, as rows of x, y, width and height on `image`."""
        if self.polar and self.fan:
            return self.polar.boxes_to_fan(box_rows(boxes), self.fan)
        return box_rows(boxes)

    def to_source(self, boxes: ArrayLike) -> Table:
        """Boxes on `image` as boxes on the source's picture.

        Between polar and fan, a box stands for the ellipse inside it, so a round trip is close
        but not exact.
        """
        if self.polar and self.fan:
            return self.polar.boxes_from_fan(box_rows(boxes), self.fan)
        return box_rows(boxes)
