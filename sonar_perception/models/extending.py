"""Adding examples to a model's classes, when its own examples are no longer at hand."""

from collections.abc import Sequence

import msgspec
import numpy as np

from sonar_perception.errors import SonarError
from sonar_perception.models import teaching
from sonar_perception.models.card import HeadCard, Provenance
from sonar_perception.models.embeddings import embedding_width, from_int8
from sonar_perception.models.encoder import Encoder
from sonar_perception.models.head import DISTANCE_COLUMNS, Head
from sonar_perception.models.kernel_ridge import Centres
from sonar_perception.models.texture import MAX_CROPS, fit_domain
from sonar_perception.records import Grey

MAX_COPIES, ROW_BUDGET = 4, 600
MAX_CENTRES = 5000  # One more example then takes a second or two.
# For a head that adds to a network's own classes, whose evidence is their probability.
NETWORK_BANDWIDTH, NETWORK_INVERSE_TEMPERATURE, NETWORK_UNKNOWN_BELOW = 0.25, 8.0, 0.2


def empty_head(encoder: Encoder) -> Head:
    """A head that leaves the network's own answers as they are."""
    tap, labels = encoder.tap_named(None), encoder.card.labels
    card = HeadCard(
        encoder=encoder.digest,
        tap=tap,
        labels=labels,
        provenance=Provenance(data="none"),
        gamma=1 / (NETWORK_BANDWIDTH * teaching.unrelated_spread(encoder, tap)),
        inverse_temperature=NETWORK_INVERSE_TEMPERATURE,
        unknown_below=NETWORK_UNKNOWN_BELOW,
        adds_to_network=True,
    )
    centres = Centres(
        np.zeros((0, embedding_width(encoder, tap)), np.int8),
        np.zeros((0, len(labels)), np.float32),
    )
    return Head(card, centres)


def extended_head(
    encoder: Encoder,
    old: Head,
    crops: Sequence[Grey],
    labels: Sequence[str],
    origin: Provenance,
    fan_rows: int = 0,
) -> Head:
    """A head that gives these crops their labels, and changes as little else as it can."""
    head, copies = old.with_labels(labels), int(np.clip(ROW_BUDGET // len(crops), 1, MAX_COPIES))
    if len(head.centres.embeddings) + copies * len(crops) > MAX_CENTRES:
        raise SonarError("the head holds all the examples that it can: teach from a data set")
    rows = np.vstack(list(teaching.embed_copies(encoder, crops, head.card.tap, copies)))
    wanted = np.equal.outer(np.array([*labels] * copies, object), head.card.labels)
    shortfall = wanted - head.evidence(from_int8(rows))[:, :-DISTANCE_COLUMNS]
    if head.card.adds_to_network:
        every = (teaching.augmented(crop, number) for number in range(copies) for crop in crops)
        shortfall[:, : len(encoder.card.labels)] -= encoder.class_probabilities(every)
    # The new domain is for the new examples' labels alone, so that one lesson on another sonar
    # does not free all the old names there.
    sample = [crops[place] for place in teaching.evenly_spaced(len(crops), MAX_CROPS)]
    domain = fit_domain(sample, sorted(set(labels)), fan_rows) if old.card.domains else None
    origin = msgspec.structs.replace(origin, started_from=old.card.provenance)
    card = msgspec.structs.replace(
        head.card,
        provenance=flattened(teaching.with_crop_fingerprints(origin, crops)),
        domains=(*old.card.domains, *([domain] if domain else [])),
    )
    return Head(card, head.corrected(rows, shortfall).centres)


def flattened(origin: Provenance) -> Provenance:
    """Merge a round of additions with the one before, so that many rounds do not nest deeply."""
    last = origin.started_from
    if not (last and last.started_from and last.licence == origin.licence):
        return origin
    sources = tuple(dict.fromkeys((*last.sources, *origin.sources)))
    return msgspec.structs.replace(
        origin, data="added examples", sources=sources, started_from=last.started_from
    )
