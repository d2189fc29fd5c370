"""Fitting a head from labelled crops, without torch."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple
from weakref import WeakKeyDictionary

import cv2
import msgspec
import numpy as np
from numpy.typing import ArrayLike, NDArray

from sonar_perception.errors import SonarError
from sonar_perception.io.fingerprints import fingerprint
from sonar_perception.models.card import MAX_CLASSES, HeadCard, Provenance
from sonar_perception.models.embeddings import Int8, embed_int8, from_int8, mean_distance
from sonar_perception.models.encoder import Encoder
from sonar_perception.models.featureless import is_featureless
from sonar_perception.models.head import TEXTURE_DISTANCE, Head, novelty
from sonar_perception.models.texture import MAX_CROPS, fit_domain
from sonar_perception.records import UNKNOWN, Floats, Grey, Indices, Spellings, checked_label
from sonar_perception.sonar.crops import as_grey

# Chosen on validation scenes of the Watertank frames and on the NKSID training pool. Distances
# are shares of the spread: the mean cosine distance between unrelated crops.
BANDWIDTH = 0.27  # Of the RBF kernel.
# Examples per class. From one to the other, the bandwidth and the temperature double.
FEW, MANY = 10, 160
INVERSE_TEMPERATURE = 28.0
UNKNOWN_BELOW = 0.22  # For one class. Evidence thins out as more classes share it.
USUAL_DISTANCE = 0.58  # From a familiar crop to its nearest examples.
NOVELTY_LIMIT = 4.3
DOUBLING_EXAMPLES = 8  # So few examples show so little of a sonar that the limit is doubled.
# The limit is raised until it lets this share of held-out examples pass, with this margin.
HELD_OUT_NAMED, NEXT_DIVE_MARGIN = 0.98, 1.15

# Zoom, and rotation in degrees. Each is also mirrored.
# Shadows point away from the sonar, so no copy is turned far.
AUGMENTATIONS = ((1, 0), (1.2, 10), (0.85, -10))
FLOP_BUDGET = 2e11  # For all copies together: about a second and a half on one core.
ROW_BUDGET = 12_000
MAX_FINGERPRINTS = 200

_spreads: WeakKeyDictionary[Encoder, dict[str, float]] = WeakKeyDictionary()


def class_names(labels: Iterable[str], known: Sequence[str] = ()) -> list[str]:
    """Checked labels. Those that differ only in letter case take the known or first spelling."""
    names = list(map(Spellings(known), map(checked_label, labels)))
    if UNKNOWN in map(str.casefold, names):
        raise SonarError(f"{UNKNOWN!r} is what a model says when no class fits: rename that class")
    if (count := len({*known, *names})) > MAX_CLASSES:
        raise SonarError(f"{count} classes are past the limit of {MAX_CLASSES}")
    return names


def checked_examples(
    crops: Iterable[ArrayLike], labels: Iterable[str], known: Sequence[str] = ()
) -> tuple[list[Grey], list[str]]:
    greys, names = [as_grey(crop) for crop in crops], class_names(labels, known)
    if len(greys) != len(names) or not names:
        raise SonarError(f"expected one label for each crop, not {len(names)} for {len(greys)}")
    return greys, names


def augmented(crop: Grey, number: int) -> Grey:
    """The crop as another pass might have shown it. Number 0 is the crop itself."""
    zoom, degrees = AUGMENTATIONS[number // 2]
    if number >= 2:
        height, width = crop.shape
        warp = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), degrees, zoom)
        crop = np.asarray(
            cv2.warpAffine(crop, warp, (width, height), borderMode=cv2.BORDER_REPLICATE)
        )
    return crop[:, ::-1] if number % 2 else crop


def affordable_copies(encoder: Encoder, crops: int) -> int:
    affordable = min(FLOP_BUDGET / max(encoder.card.flops, 1), ROW_BUDGET) / crops
    return int(np.clip(affordable, 1, 2 * len(AUGMENTATIONS)))


def embed_copies(encoder: Encoder, crops: Sequence[Grey], tap: str, copies: int) -> Int8:
    """Shaped (copies, crops, features)."""
    every = (augmented(crop, number) for number in range(copies) for crop in crops)
    return embed_int8(encoder, every, copies * len(crops), tap).reshape(copies, len(crops), -1)


@cache
def unrelated_crops() -> list[Grey]:
    """Random speckled blobs, which show how far apart an encoder puts things that differ."""
    random, crops = np.random.RandomState(0), []
    for _ in range(24):
        blobs = cv2.resize(random.rand(5, 5), (48, 48), interpolation=cv2.INTER_CUBIC).clip(0)
        crops.append((30 + 170 * blobs**3) * random.normal(1, 0.2, blobs.shape))
    return [crop.clip(0, 255).astype(np.uint8) for crop in crops]


def unrelated_spread(encoder: Encoder, tap: str) -> float:
    known, crops = _spreads.setdefault(encoder, {}), unrelated_crops()
    if tap not in known:
        known[tap] = max(mean_distance(embed_int8(encoder, crops, len(crops), tap)), 1e-3)
    return known[tap]


def evenly_spaced(count: int, limit: int) -> list[int]:
    return [int(place) for place in np.linspace(0, count - 1, min(count, limit))]


def with_crop_fingerprints(origin: Provenance, crops: Sequence[Grey]) -> Provenance:
    """So that an evaluation on these very crops is warned of."""
    chosen = (crops[place] for place in evenly_spaced(len(crops), MAX_FINGERPRINTS))
    prints = (fingerprint(crop) for crop in chosen if not is_featureless(crop))
    return msgspec.structs.replace(origin, sources=tuple(dict.fromkeys((*origin.sources, *prints))))


class Fold(NamedTuple):
    number: int
    head: Head  # Fitted without this fold.
    tested: Indices
    evidence: Floats  # Of the tested examples.


class Examples(NamedTuple):
    """All that a head is fitted from."""

    card: HeadCard
    crops: Sequence[Grey]
    rows: Int8  # From `embed_copies`.
    classes: Indices

    @classmethod
    def of(
        cls,
        encoder: Encoder,
        tap: str,
        crops: Sequence[Grey],
        labels: Sequence[str],
        origin: Provenance,
        *,
        rows: Int8 | None = None,
        fan_rows: int = 0,
    ) -> "Examples":
        if rows is None:
            rows = embed_copies(encoder, crops, tap, affordable_copies(encoder, len(crops)))
        names, classes = np.unique(np.array(labels, object), return_inverse=True)
        spread = max(mean_distance(rows[0]), unrelated_spread(encoder, tap))
        per_class = np.clip(np.median(list(Counter(labels).values())), FEW, MANY)
        narrowness = float(FEW / per_class) ** 0.25
        sample = [crops[place] for place in evenly_spaced(len(crops), MAX_CROPS)]
        domain = fit_domain(sample, list(names), fan_rows)
        card = HeadCard(
            encoder=encoder.digest,
            tap=tap,
            labels=tuple(names),
            provenance=with_crop_fingerprints(origin, crops),
            gamma=narrowness / (BANDWIDTH * spread),
            inverse_temperature=narrowness * INVERSE_TEMPERATURE,
            unknown_below=UNKNOWN_BELOW / len(names) ** (1 / 3),
            mean=float(np.mean([crop.mean() for crop in sample])),
            usual_distance=USUAL_DISTANCE * spread,
            novelty_limit=NOVELTY_LIMIT * (1 + DOUBLING_EXAMPLES / len(crops)),
            domains=(domain,) if domain else (),
        )
        return cls(card, crops, rows, classes)

    def fit(self, left_out: NDArray[np.bool_] | bool = False) -> Head:
        classes = np.tile(np.where(left_out, -1, self.classes), len(self.rows))
        return Head.fit(self.card, self.rows.reshape(len(classes), -1), classes)

    def cross_validate(self, folds: Indices) -> Iterator[Fold]:
        """A class is tested only where others of it were taught."""
        for fold in np.unique(folds).tolist() if len(set(folds)) > 1 else []:
            head = self.fit(folds == fold)
            taught = np.isin(self.classes, self.classes[folds != fold])
            tested = np.flatnonzero((folds == fold) & taught)
            parts = np.array_split(tested, len(tested) // MAX_CROPS + 1)
            evidence = np.vstack([self._evidence(head, part) for part in parts])
            yield Fold(fold, head, tested, evidence)

    def _evidence(self, head: Head, part: Indices) -> Floats:
        evidence = head.evidence(from_int8(self.rows[0, part]))
        crops = [self.crops[row] for row in part.tolist()]
        evidence[:, TEXTURE_DISTANCE] = head.texture_distances(crops, evidence)
        return evidence

    def calibrated(self, held_out: Floats) -> "Examples":
        """With a novelty limit that spares the examples whose held-out evidence this is."""
        needed = float(np.quantile(novelty(held_out), HELD_OUT_NAMED)) if len(held_out) else 0
        limit = max(self.card.novelty_limit, NEXT_DIVE_MARGIN * needed)
        return self._replace(card=msgspec.structs.replace(self.card, novelty_limit=limit))
