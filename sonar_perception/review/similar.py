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
SIZE_WEIGHT = 0.2  # Of the squared difference in log width and log height.
SHORTLIST = 4000  # The nearest boxes, which are then re-ranked.
BACKGROUND_SAMPLE = 200  # Boxes taken as weak negatives: most of a recording is something else.
GAMMA = 3.0  # Of the RBF kernel.
RIDGE_MARKED, RIDGE_BACKGROUND = 0.1, 2.0
GRAPH_NODES, GRAPH_NEIGHBOURS = 1000, 10
DAMPING = 0.97  # The share of a node's score that comes from its neighbours.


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
        near = order[:SHORTLIST]
        scores = _relevance(rows, near, like, unlike)
        best = np.argsort(-scores)
        if len(like) + len(unlike) == 1 and len(near) > GRAPH_NEIGHBOURS:
            nodes = best[:GRAPH_NODES]
            best[:GRAPH_NODES] = nodes[np.argsort(-_diffused(rows[near[nodes]], scores[nodes]))]
        yield from near[best].tolist()
        yield from order[SHORTLIST:].tolist()


def _relevance(
    rows: Floats, near: Indices, like: Floats, unlike: Sequence[Floats] | Floats
) -> Floats:
    """Kernel ridge regression of the marked boxes against a sample of all boxes."""
    marked = np.vstack([like, *unlike])
    step = -(-len(rows) // BACKGROUND_SAMPLE)
    background = rows[::step]
    centres = np.vstack([marked, background])
    ridges = np.repeat([RIDGE_MARKED, RIDGE_BACKGROUND], [len(marked), len(background)])
    kernel = np.exp(-GAMMA * _squared_distances(centres, centres)) + np.diag(ridges)
    inverse = np.linalg.inv(kernel)
    weights = inverse @ np.repeat([1, -1, 0], [len(like), len(unlike), len(background)])
    scores: Floats = np.exp(-GAMMA * _squared_distances(rows[near], centres)) @ weights
    # A box that is in the sample gets its leave-one-out score, or it would count against itself.
    sampled = near % step == 0
    scores[sampled] = (-weights / inverse.diagonal())[len(marked) + near[sampled] // step]
    return scores


def _diffused(nodes: Floats, scores: Floats) -> Floats:
    """Manifold ranking: scores spread over the symmetrically normalised k-nearest graph."""
    distances = _squared_distances(nodes, nodes)
    np.fill_diagonal(distances, np.inf)
    nearest = np.argpartition(distances, GRAPH_NEIGHBOURS, axis=1)[:, :GRAPH_NEIGHBOURS]
    edges = np.zeros_like(distances)
    np.put_along_axis(edges, nearest, np.exp(-np.take_along_axis(distances, nearest, 1)), 1)
    edges = edges + edges.T
    scale = edges.sum(axis=1).clip(1e-9) ** -0.5
    laplacian = np.eye(len(nodes), dtype=np.float32) - DAMPING * edges * scale * scale[:, None]
    return np.linalg.solve(laplacian, scores.astype(np.float32))
