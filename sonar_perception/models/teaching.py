"""Fitting a head from a few labelled crops, without torch."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

import cv2
import msgspec
import numpy as np
from numpy.typing import ArrayLike

from sonar_perception.errors import SonarError
from sonar_perception.models.card import MAX_CLASSES, HeadCard, Provenance
from sonar_perception.models.encoder import Encoder
from sonar_perception.models.head import Head, prepare
from sonar_perception.records import UNKNOWN, Floats, Grey, checked_label
from sonar_perception.sonar.crops import as_grey

# Chosen on validation scenes of the Watertank frames and on the NKSID training pool.
REACH = 0.5
FEW, MANY = 10, 160  # Examples per class. From one to the other, the reach doubles.
SHARPNESS = 8.0
UNKNOWN_BELOW = 0.44  # For one class. Evidence thins out as more classes share it.

# Zoom, and rotation in degrees. Each is also mirrored.
# Shadows point away from the sonar, so no copy is turned far.
JITTERS = ((1, 0), (1.2, 10), (0.85, -10))
FLOP_BUDGET = 2e11  # For all copies together: about a second and a half on one core.
ROW_BUDGET = 12_000


def checked_examples(
    crops: Iterable[ArrayLike], labels: Iterable[str]
) -> tuple[list[Grey], list[str]]:
    greys, names = [as_grey(crop) for crop in crops], [checked_label(label) for label in labels]
    if len(greys) != len(names) or not names:
        raise SonarError(f"expected one label for each crop, not {len(names)} for {len(greys)}")
    if UNKNOWN in names:
        raise SonarError(f"{UNKNOWN!r} is what a model says when no class fits: rename that class")
    if len(set(names)) > MAX_CLASSES:
        raise SonarError(f"{len(set(names))} classes are past the limit of {MAX_CLASSES}")
    return greys, names


def variant(crop: Grey, number: int) -> Grey:
    """The crop as another pass might have shown it. Number 0 is the crop itself."""
    zoom, degrees = JITTERS[number // 2]
    if number >= 2:
        height, width = crop.shape
        warp = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), degrees, zoom)
        crop = np.asarray(
            cv2.warpAffine(crop, warp, (width, height), borderMode=cv2.BORDER_REPLICATE)
        )
    return crop[:, ::-1] if number % 2 else crop


def prepared_features(encoder: Encoder, crops: Sequence[Grey], tap: str) -> Floats:
    # In parts, because some taps are 70,000 wide before they are prepared.
    parts = (crops[start : start + 64] for start in range(0, len(crops), 64))
    return np.vstack([prepare(encoder.run(part, [tap])[tap]) for part in parts])


def example_rows(encoder: Encoder, crops: Sequence[Grey], tap: str) -> Floats:
    """Prepared features shaped (copies, crops, features), with as many copies as are quick."""
    affordable = min(FLOP_BUDGET / max(encoder.card.flops, 1), ROW_BUDGET) / len(crops)
    copies = int(np.clip(affordable, 1, 2 * len(JITTERS)))
    return np.stack(
        [prepared_features(encoder, [variant(c, n) for c in crops], tap) for n in range(copies)]
    )


@cache
def _unrelated_crops() -> list[Grey]:
    # Imported here, so that a node that is never taught does not carry the simulation.
    from sonar_perception.simulation.shapes import FAMILIES, random_shape
    from sonar_perception.simulation.views import random_view

    random, crops = np.random.default_rng(0), []
    for family in FAMILIES:
        patch, (x, y, width, height) = random_view(random_shape(random, family), random)
        crops.append(patch[int(y) : int(y + height), int(x) : int(x + width)])
    return crops


def _spread(rows: Floats) -> float:
    """The mean cosine distance between unit vectors."""
    return float(1 - np.square(rows.mean(axis=0)).sum()) * len(rows) / max(1, len(rows) - 1)


def head_card(
    encoder: Encoder, tap: str, labels: Sequence[str], origin: Provenance, spread: float = 0
) -> HeadCard:
    """The kernel's reach follows the spread of unrelated objects, or of the examples if wider."""
    distance = max(spread, _spread(prepared_features(encoder, _unrelated_crops(), tap)))
    return HeadCard(
        encoder=encoder.digest,
        tap=tap,
        labels=tuple(labels),
        provenance=origin,
        gamma=1 / (REACH * max(distance, 1e-3)),
        sharpness=SHARPNESS,
        unknown_below=UNKNOWN_BELOW / len(labels) ** (1 / 3),
    )


class Lesson(NamedTuple):
    card: HeadCard
    rows: Floats
    labels: list[str]


def prepare_lesson(
    encoder: Encoder,
    crops: Iterable[ArrayLike],
    labels: Iterable[str],
    tap: str,
    origin: Provenance | None,
) -> Lesson:
    """All that `fit_head` needs."""
    greys, names = checked_examples(crops, labels)
    rows, origin = (
        example_rows(encoder, greys, tap),
        origin or Provenance(data=f"{len(names)} examples"),
    )
    card = head_card(encoder, tap, sorted(set(names)), origin, _spread(rows[0]))
    per_class = np.clip(np.median(list(Counter(names).values())), FEW, MANY)
    card = msgspec.structs.replace(
        card,
        gamma=card.gamma * float(FEW / per_class) ** 0.25,
        mean=float(np.mean([crop.mean() for crop in greys])),
    )
    return Lesson(card, rows, names)


def fit_head(card: HeadCard, rows: Floats, labels: Sequence[str]) -> Head:
    """`rows` come from `example_rows`."""
    numbers = {label: number for number, label in enumerate(card.labels)}
    classes = np.tile([numbers[label] for label in labels], len(rows))
    return Head.fit(card, rows.reshape(len(classes), -1), classes)
