"""What a model says about itself. Stored as `card.json` in the model file."""

from typing import Annotated

from msgspec import Meta, Struct, field

from sonar_perception.models.detector_design import DetectorDesign

MAX_CLASSES = 1000

Side = Annotated[int, Meta(ge=8, le=1024)]


class Provenance(Struct, frozen=True, kw_only=True):
    """Where a set of weights came from."""

    data: str
    split: str = ""
    recipe: dict[str, str | int | float | bool | None] = {}
    started_from: "Provenance | None" = None
    # Fingerprints of the recordings, so that an evaluation can tell when it is not held out.
    sources: tuple[str, ...] = ()
    # On the split's test part: of the stored model, and before its weights went to 8 bits.
    accuracy: float | None = None
    float_accuracy: float | None = None
    licence: str = ""


class EncoderCard(Struct, frozen=True, kw_only=True):
    """The graph takes `crops`, float32 grey levels shaped (n, 1, size, size), and normalises them.

    `mean` and `normalisation` describe what the graph does; nothing outside it applies them.
    """

    architecture: str
    size: Side
    taps: Annotated[dict[str, tuple[int, ...]], Meta(min_length=1)]  # The first is the default.
    provenance: Provenance
    takes_batches: bool = True  # Otherwise the graph runs once for each crop.
    width: int = 0
    mean: float = 0.0
    normalisation: str = "subtract the training mean"
    labels: tuple[str, ...] = ()  # Of the graph's `logits` output, where it has one.
    parameters: int = 0
    flops: int = 0
    # The range of each activation, where int8 inference was found to be quick and harmless.
    int8_ranges: dict[str, tuple[float, float]] = {}


class HeadCard(Struct, frozen=True, kw_only=True):
    encoder: str  # The digest of the encoder that the head was fitted to.
    tap: str
    labels: Annotated[tuple[str, ...], Meta(min_length=1, max_length=MAX_CLASSES)]
    provenance: Provenance
    gamma: Annotated[float, Meta(gt=0, le=1e4)]  # How quickly evidence falls with distance.
    sharpness: Annotated[float, Meta(gt=0, le=1e3)]  # Scales evidence to calibrated logits.
    unknown_below: float  # The least evidence that earns a name.
    mean: float = 0.0  # The examples' grey level, against which the node measures drift.
    adds_to_network: bool = False  # The encoder's own classes come first and keep their say.


class DetectorCard(DetectorDesign, frozen=True, kw_only=True):
    provenance: Provenance
    int8_ranges: dict[str, tuple[float, float]] = field(default_factory=dict)


class Card(Struct, frozen=True, kw_only=True):
    format: int
    name: str
    encoder: EncoderCard
    head: HeadCard | None = None
    detector: DetectorCard | None = None
