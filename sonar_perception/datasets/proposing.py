"""Data sets from recordings without labels: detect, drop near-duplicates, and sort into folders."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import fcluster, linkage

from sonar_perception.datasets import similarity
from sonar_perception.datasets.building import Cutter
from sonar_perception.errors import SonarError
from sonar_perception.io.sources.opening import Recording
from sonar_perception.log import log
from sonar_perception.models.embeddings import Int8, from_int8, normalise, to_int8
from sonar_perception.pipeline.pipeline import Pipeline
from sonar_perception.records import Box, Floats, LabelledBox

MAX_CANDIDATES = 10_000
MAX_CLUSTERS = 60
BLOCK = 256  # Embeddings that are held as floats at once.
# Stricter than what a split keeps together: small changes still teach something.
DUPLICATE_CORRELATION = 0.95


class Candidate(NamedTuple):
    source: int
    frame: int
    box: Box
    embedding: Int8
    label: str
    margin: float  # Between the two likeliest classes.


def _proposals(
    recordings: Sequence[Recording], pipeline: Pipeline
) -> Iterator[tuple[Candidate, Floats]]:
    """Each proposal, with the signature of its crop."""
    for source, recording in enumerate(recordings):
        for number, frame in recording.numbered():
            # Not `process`: what the head takes for background may be the user's object.
            regions = pipeline.extract_regions(frame)
            probabilities, answers = pipeline.model.predict(regions.evidence)
            ranked = np.sort(np.pad(probabilities, ((0, 0), (2, 0))))
            margins = (ranked[:, -1] - ranked[:, -2]).tolist()
            embeddings = to_int8(normalise(regions.features))
            signatures = similarity.crop_signatures(list(map(frame.upright().crop, regions.boxes)))
            for row, box in enumerate(regions.boxes):
                embedding, label = embeddings[row].copy(), answers[row].label
                yield (
                    Candidate(source, number, box, embedding, label, margins[row]),
                    signatures[row],
                )


def find_candidates(
    recordings: Sequence[Recording], pipeline: Pipeline, *, unsure: bool, limit: int
) -> list[Candidate]:
    """Proposals that are no near-copies of earlier ones: evenly spread, or the least sure."""
    found: list[Candidate] = []
    signatures = np.zeros((MAX_CANDIDATES, similarity.SIGNATURE_SIDE**2), np.float32)
    distinct, step = 0, 1
    for candidate, signature in _proposals(recordings, pipeline):
        if (signatures[: len(found)] @ signature).max(initial=0) > DUPLICATE_CORRELATION:
            continue
        distinct += 1
        if distinct % step and not unsure:
            continue
        signatures[len(found)] = signature
        found.append(candidate)
        if len(found) == MAX_CANDIDATES:
            kept = _keep(found, MAX_CANDIDATES // 2, unsure=unsure)
            found, step = [found[index] for index in kept], 2 * step
            signatures[: len(kept)] = signatures[kept]
    if not found:
        raise SonarError(
            "the detector found nothing: try a lower --threshold, or a higher --detail"
        )
    log.info(f"{distinct} distinct crops found")
    return [found[index] for index in _keep(found, limit, unsure=unsure)]


def _keep(candidates: Sequence[Candidate], limit: int, *, unsure: bool) -> list[int]:
    if unsure:
        return sorted(np.argsort([candidate.margin for candidate in candidates])[:limit].tolist())
    evenly: list[int] = (
        np.linspace(0, len(candidates) - 1, min(limit, len(candidates))).astype(int).tolist()
    )
    return evenly


def _distances(embeddings: Int8) -> NDArray[np.float64]:
    """As SciPy's `pdist` of the unit vectors, by matrix products of a few rows at a time."""
    count, filled = len(embeddings), 0
    distances = np.empty(count * (count - 1) // 2)
    for top in range(0, count, BLOCK):
        rows = from_int8(embeddings[top : top + BLOCK])
        columns = (from_int8(embeddings[left : left + BLOCK]) for left in range(top, count, BLOCK))
        for row, cosines in enumerate(np.hstack([rows @ block.T for block in columns])):
            later = cosines[row + 1 :]
            distances[filled : filled + len(later)] = np.sqrt((2 - 2 * later).clip(0))
            filled += len(later)
    return distances


def cluster_names(candidates: Sequence[Candidate], count: int | None) -> list[str]:
    """The largest cluster is the first. Merging folders is quick, so there are many."""
    count = count or min(MAX_CLUSTERS, round(1.5 * len(candidates) ** 0.5))
    numbers = np.zeros(1, int)
    if len(candidates) > 1:
        distances = _distances(np.array([candidate.embedding for candidate in candidates]))
        numbers = fcluster(linkage(distances, "ward"), count, "maxclust")
    ranks = np.argsort(np.argsort(-np.bincount(numbers), kind="stable"))
    return [f"cluster-{ranks[number] + 1:02d}" for number in numbers]


def guess_names(candidates: Sequence[Candidate]) -> list[str]:
    return [f"maybe-{candidate.label}" for candidate in candidates]


def cut_candidates(
    cutter: Cutter,
    recordings: Sequence[Recording],
    candidates: Sequence[Candidate],
    names: Sequence[str],
) -> None:
    wanted = defaultdict(list)
    for candidate, name in zip(candidates, names, strict=True):
        wanted[candidate.source, candidate.frame].append(LabelledBox(candidate.box, name))
    # A second reading costs less than holding every frame that might be wanted.
    for source, recording in enumerate(recordings):
        name = str(recording.source.path.resolve())
        for number, frame in recording.decoded():
            cutter.add(name, frame, wanted.get((source, number), []))
