"""More like this: nearest neighbours by embedding and size, and then two ways to re-rank them.

Kernel ridge regression learns from what a person has marked. Until there are marks, diffusion on
the nearest-neighbour graph reaches an object's other aspects through the views in between.
"""

import threading
from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from sonar_perception.models.embeddings import normalise
from sonar_perception.models.model import Model
from sonar_perception.records import Floats, Grey, Indices

DIMENSIONS = 384  # Of the random projection, which keeps distances and saves time and memory.
SIZE_WEIGHT = 0.1  # Of the squared difference in log width and log height.
SHORTLIST = 4000  # The nearest boxes, which are then re-ranked.
CENTRING_SAMPLE = 2000
GAMMA, RIDGE = 3.0, 0.1  # Of the regression on marks, with its RBF kernel.
GRAPH_NODES, GRAPH_NEIGHBOURS, GRAPH_GAMMA = 1000, 20, 2.0
DAMPING = 0.95  # The share of a node's score that comes from its neighbours.


@cache
def _projection(width: int) -> Floats:
    """Orthogonal directions, scaled so that lengths are kept on average."""
    if width <= DIMENSIONS:
        return np.eye(width, DIMENSIONS, dtype=np.float32)
    gaussian = np.random.default_rng(0).standard_normal((width, DIMENSIONS), np.float32)
    directions: Floats = np.linalg.qr(gaussian)[0] * np.float32(np.sqrt(width / DIMENSIONS))
    return directions


def descriptors(embeddings: Floats, sides: ArrayLike) -> Floats:
    """What is compared: a unit embedding, and the box's width and height in any one unit."""
    sizes = np.sqrt(SIZE_WEIGHT) * np.log(np.reshape(sides, (-1, 2)))
    return np.hstack([embeddings @ _projection(embeddings.shape[1]), sizes], dtype=np.float32)


def symmetric_embeddings(model: Model, crops: Sequence[Grey]) -> Floats:
    """Each crop's embedding averaged with its mirror image's, which is as likely a view."""
    mirrored = (np.ascontiguousarray(crop[:, ::-1]) for crop in crops)
    sums = normalise(model.embed(crops)) + normalise(model.embed(mirrored))
    units: Floats = sums / np.linalg.norm(sums, axis=1, keepdims=True).clip(1e-9)
    return units


def _squared_distances(first: Floats, second: Floats) -> Floats:
    lengths = np.square(first).sum(axis=1)[:, None] + np.square(second).sum(axis=1)
    distances: Floats = lengths - 2 * first @ second.T
    return distances


class Index:
    """Descriptors in one growing array. One thread adds while others search."""

    def __init__(self) -> None:
        self._rows = np.empty((1024, DIMENSIONS + 2), np.float32)
        self._lengths = np.empty(len(self._rows), np.float32)
        self._count = 0
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return self._count

    def add(self, rows: Floats) -> range:
        with self._lock:
            added = range(self._count, self._count + len(rows))
            if added.stop > len(self._rows):
                grown = np.empty((2 * added.stop, DIMENSIONS + 2), np.float32)
                grown[: self._count] = self._rows[: self._count]
                self._rows, self._lengths = grown, np.resize(self._lengths, len(grown))
            self._rows[added.start : added.stop] = rows
            self._lengths[added.start : added.stop] = np.square(rows).sum(axis=1)
            self._count = added.stop
        return added

    def ranked(self, like: Floats, unlike: Sequence[Floats] | Floats = ()) -> Iterator[int]:
        """Every row's number, the most similar first."""
        with self._lock:
            rows, lengths = self._rows[: self._count], self._lengths[: self._count]
        if not len(rows):
            return
        order: Indices = np.argsort(lengths - 2 * (rows @ like.mean(axis=0)))
        near, usual = order[:SHORTLIST], rows[:: len(rows) // CENTRING_SAMPLE + 1].mean(axis=0)
        candidates, marked = (_centred(x, usual) for x in (rows[near], np.vstack([like, *unlike])))
        scores = _relevance(candidates, marked, np.repeat([1, -1], [len(like), len(unlike)]))
        best = np.argsort(-scores)
        if len(marked) == 1 and len(near) > 2 * GRAPH_NEIGHBOURS:
            nodes = best[:GRAPH_NODES]
            best[:GRAPH_NODES] = nodes[np.argsort(-_diffused(candidates[nodes], scores[nodes]))]
        yield from near[best].tolist()
        yield from order[SHORTLIST:].tolist()


def _centred(rows: Floats, usual: Floats) -> Floats:
    """What all of a recording's boxes share tells of the sonar and the site, so it is taken off."""
    looks = rows[:, :DIMENSIONS] - usual[:DIMENSIONS]
    looks /= np.linalg.norm(looks, axis=1, keepdims=True).clip(1e-9)
    return np.hstack([looks, rows[:, DIMENSIONS:]])


def _relevance(candidates: Floats, marked: Floats, targets: Floats) -> Floats:
    """Kernel ridge regression on the marked boxes."""
    kernel = np.exp(-GAMMA * _squared_distances(marked, marked)) + RIDGE * np.eye(len(marked))
    weights = np.linalg.solve(kernel, targets)
    scores: Floats = np.exp(-GAMMA * _squared_distances(candidates, marked)) @ weights
    return scores


def _diffused(nodes: Floats, scores: Floats) -> Floats:
    """Manifold ranking: scores spread over the symmetrically normalised k-nearest graph."""
    distances = _squared_distances(nodes, nodes)
    np.fill_diagonal(distances, np.inf)
    nearest = np.argpartition(distances, GRAPH_NEIGHBOURS, axis=1)[:, :GRAPH_NEIGHBOURS]
    edges = np.zeros_like(distances)
    weights = np.exp(-GRAPH_GAMMA * np.take_along_axis(distances, nearest, 1))
    np.put_along_axis(edges, nearest, weights, 1)
    edges = edges + edges.T
    scale = edges.sum(axis=1).clip(1e-9) ** -0.5
    laplacian = np.eye(len(nodes), dtype=np.float32) - DAMPING * edges * scale * scale[:, None]
    return np.linalg.solve(laplacian, scores.astype(np.float32))
