"""How a detector is built and run: the part of its card that is not about its weights."""

from itertools import pairwise
from typing import Annotated, Literal

from msgspec import Meta, Struct

LARGE_SIDE = 24  # In the network's pixels.

Channels = Annotated[int, Meta(ge=1, le=1024)]
Blocks = Annotated[int, Meta(ge=0, le=16)]


class View(Struct, frozen=True):
    """One pass of the network over a frame."""

    zoom: Annotated[float, Meta(ge=0.1, le=4)]  # Against the card's `rows`.
    mirrored: bool = False


class DetectorSizes(Struct, frozen=True, kw_only=True):
    """What rebuilds the network, so that it can be fine-tuned."""

    widths: tuple[Channels, Channels, Channels, Channels, Channels] = (16, 32, 64, 96, 128)
    depths: tuple[Blocks, Blocks, Blocks, Blocks] = (1, 1, 1, 1)
    neck: Channels = 32


class DetectorDesign(Struct, frozen=True, kw_only=True):
    """The graph takes `frames`, grey levels shaped (n, 1, rows, columns), and gives `cells`.

    The defaults describe the detectors of model format 1, whose cards say none of this.
    """

    sizes: DetectorSizes = DetectorSizes()
    stride: Literal[4, 8] = 4  # The side of a cell, in the network's pixels.
    rows: Annotated[int, Meta(ge=32, le=1024)] = 160  # The height that a fan is scaled to.
    # A wider fan is scaled down until it has the area of one with this width to its height.
    max_aspect: Annotated[float, Meta(ge=0.1)] | None = None
    views: Annotated[tuple[View, ...], Meta(min_length=1, max_length=8)] = (
        View(1.1),
        View(0.8, mirrored=True),
    )
    # A view in which a box's sides have a smaller geometric mean has less say in its score.
    resolved_side: Annotated[float, Meta(ge=0, le=1024)] = 0
    # Simulation alone leaves a network too unsure of large real objects. Past a side of
    # LARGE_SIDE, a box's odds grow with this power of its side.
    large_prior: Annotated[float, Meta(ge=0, le=4)] = 0
    levelled: bool = False  # Whether the network expects each frame's levels to be standardised.
    threshold: Annotated[float, Meta(ge=0, le=1)] = 0.45  # The least score that is reported.
    # Scores of the network, and what each is reported as. Between these the curve is straight.
    calibration: tuple[tuple[float, float], ...] = ((0, 0), (1, 1))

    def __post_init__(self) -> None:
        rises = all(a < c and b < d for (a, b), (c, d) in pairwise(self.calibration))
        if not rises or self.calibration[:1] + self.calibration[-1:] != ((0, 0), (1, 1)):
            raise ValueError("a detector's calibration must rise from (0, 0) to (1, 1)")
