"""What a user teaches from: frames with labelled boxes."""

from collections.abc import Sequence
from dataclasses import dataclass

from sonar_perception.records import Box, LabelledBox
from sonar_perception.sonar.frame import Frame


@dataclass(frozen=True, eq=False)
class Lesson:
    """One frame, and what is in it.

    Args:
        frame: The frame, as `open_source` gives it.
        boxes: Pairs of a box in the frame's pixels and its label. The label "background" says
            that a box holds nothing.
        complete: Whether every object in the frame has a box, so that the rest is background.
        ignored: Regions that are neither object nor background.
        source: The recording that the frame came from.
    """

    frame: Frame
    boxes: Sequence[LabelledBox]
    complete: bool = True
    ignored: Sequence[Box] = ()
    source: str = ""
