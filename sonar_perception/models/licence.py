"""The licence of a whole model, which follows from those of its parts."""

from collections.abc import Iterator

from sonar_perception.models.card import Card, Provenance

PERMISSIVE = "Apache-2.0"  # It adds no limit on use to any other terms.


def origins_of(card: Card) -> Iterator[Provenance]:
    for part in (card.encoder, card.head, card.detector, card.refiner):
        origin = part.provenance if part else None
        while origin:
            yield origin
            origin = origin.started_from


def licence_of(card: Card) -> str:
    """Data without stated terms is taken to be the user's own. A network without them is not."""
    terms = list(dict.fromkeys(origin.licence for origin in origins_of(card) if origin.licence))
    encoder = card.encoder.provenance
    if not (encoder.licence or encoder.started_from):
        terms.append(f"none stated for the encoder ({encoder.data})")
    return "; ".join([t for t in terms if not t.startswith(PERMISSIVE)] or terms)
