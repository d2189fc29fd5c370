"""What a model says about itself. Stored as `card.json` in the model file."""

from typing import Annotated

from msgspec import Meta, Struct, field

from sonar_perception.models.detector_design import DetectorDesign

MAX_CLASSES = 1000
MAX_STAGES = 16

Side = Annotated[int, Meta(ge=8, le=1024)]
Gamma = Annotated[float, Meta(gt=0, le=1e4)]  # Of the RBF kernel exp(-gamma * cosine distance).
Share = Annotated[float, Meta(gt=0, lt=1)]
Moderate = Annotated[float, Meta(ge=-1e4, le=1e4)]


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


class Domain(Struct, frozen=True, kw_only=True):
    """A Gaussian over the texture statistics of the crops that some labels were taught from."""

    labels: tuple[str, ...]
    fan_rows: int = 0  # The height of their frames, where that is known.
    mean: Annotated[tuple[Moderate, ...], Meta(min_length=6, max_length=6)]
    whitening: Annotated[tuple[Moderate, ...], Meta(min_length=36, max_length=36)]  # By rows.


class HeadCard(Struct, frozen=True, kw_only=True):
    encoder: str  # The digest of the encoder that the head was fitted to.
    tap: str
    labels: Annotated[tuple[str, ...], Meta(min_length=1, max_length=MAX_CLASSES)]
    provenance: Provenance
    gamma: Gamma
    # Scales evidence to logits.
    inverse_temperature: Annotated[float, Meta(gt=0, le=1e3)] = field(name="sharpness")
    unknown_below: float  # The least evidence that earns a name.
    mean: float = 0.0  # The examples' grey level, against which the node measures drift.
    adds_to_network: bool = False  # The encoder's own classes come first and keep their say.
    # The cosine distance from a familiar crop to its nearest examples. 0 turns novelty off.
    usual_distance: Annotated[float, Meta(ge=0, le=2)] = 0.0
    novelty_limit: Annotated[float, Meta(gt=0, le=1e6)] = 1e6  # A more novel crop is "unknown".
    domains: tuple[Domain, ...] = ()  # A label that is in none is never withheld as novel.


class DetectorCard(DetectorDesign, frozen=True, kw_only=True):
    provenance: Provenance
    int8_ranges: dict[str, tuple[float, float]] = field(default_factory=dict)


class TemplateCard(Struct, frozen=True, kw_only=True):
    """Where a bank of correlation filters searches. Sides are shares of the fan's height."""

    sides: Annotated[tuple[Annotated[float, Meta(ge=0.005, le=2)], ...], Meta(max_length=32)]
    aspects: Annotated[tuple[Annotated[float, Meta(ge=0.01, le=100)], ...], Meta(max_length=8)]
    biases: tuple[Moderate, ...]


class StageCard(Struct, frozen=True, kw_only=True):
    """One round of teaching how to score and move proposals."""

    gamma: Gamma
    # The exponent on the incoming score, in its product with the predicted quality.
    prior_weight: Annotated[float, Meta(ge=0, le=1)] = 0.0
    # A score of the first value is mapped to the second, the detector's threshold.
    operating_point: tuple[Share, Share] = (0.5, 0.5)
    templates: TemplateCard | None = None


class RefinerCard(Struct, frozen=True, kw_only=True):
    encoder: str  # The digest of the encoder that the refiner was fitted to.
    tap: str
    provenance: Provenance
    proposals: Annotated[int, Meta(ge=1, le=100)]  # How many of the detector's it looks at.
    stages: Annotated[tuple[StageCard, ...], Meta(min_length=1, max_length=MAX_STAGES)]


class Card(Struct, frozen=True, kw_only=True):
    format: int
    name: str
    encoder: EncoderCard
    head: HeadCard | None = None
    detector: DetectorCard | None = None
    refiner: RefinerCard | None = None
