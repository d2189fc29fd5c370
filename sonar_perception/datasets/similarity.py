"""Finding near-identical pictures, which must never sit on both sides of a split."""

from collections.abc import Iterable, Iterator, Sequence

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import DisjointSet
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components

from sonar_perception.records import Floats, Grey, Indices

# Correlations at which the groups best match the Watertank training scenes.
SAME_SCENE = 0.6
SAME_CROP = 0.85
SIGNATURE_SIDE, FRAME_SIDE = 12, 32  # Crops and frames are compared as thumbnails of this side.
BLOCK = 1024  # Rows and columns of the correlation matrix that are held at once.

Signatures = NDArray[np.float16] | Floats


def _unit(small: Floats) -> Floats:
    centred: Floats = small.ravel() - small.mean()
    return centred / max(float(np.linalg.norm(centred)), 1e-6)


def _shrink(image: Grey, side: int) -> Floats:
    return cv2.resize(image, (side, side), interpolation=cv2.INTER_AREA).astype(np.float32)


def crop_signatures(crops: Sequence[Grey]) -> Floats:
    return np.array([_unit(_shrink(crop, SIGNATURE_SIDE)) for crop in crops], np.float32).reshape(
        -1, SIGNATURE_SIDE**2
    )


def frame_signature(image: Grey) -> Floats:
    """The detail inside the fan. Its outline and broad lighting are alike in every frame."""
    small = _shrink(image, FRAME_SIDE)
    inside = cv2.erode((small > 0).astype(np.float32), np.ones((3, 3)))
    weight = cv2.GaussianBlur(inside, (0, 0), 2) + 1e-6
    return _unit((small - cv2.GaussianBlur(small * inside, (0, 0), 2) / weight) * inside)


def _blocks(signatures: Signatures, first: int = 0) -> Iterator[tuple[int, Floats]]:
    for start in range(first, len(signatures), BLOCK):
        yield start, signatures[start : start + BLOCK].astype(np.float32, copy=False)


def has_twin(signatures: Floats, others: Floats) -> Indices:
    """The crops that are near-identical to one of the others."""
    found = np.zeros(len(signatures), bool)
    for start, rows in _blocks(signatures):
        for _, columns in _blocks(others):
            found[start : start + BLOCK] |= (rows @ columns.T > SAME_CROP).any(axis=1)
    return np.flatnonzero(found)


def connected_groups(
    signatures: Signatures, threshold: float, links: Iterable[tuple[int, int]] = ()
) -> Indices:
    """Number the groups that chains of near-identical pictures, and `links`, join."""
    count = len(signatures)
    groups = np.arange(count)

    def join(first: Indices, second: Indices) -> Indices:
        pairs = coo_matrix(
            (np.ones(len(first), bool), (groups[first], groups[second])), (count,) * 2
        )
        joined: Indices = connected_components(pairs, directed=False)[1][groups]
        return joined

    if not count:
        return groups
    groups = join(*np.array(list(links), np.intp).reshape(-1, 2).T)
    for top, rows in _blocks(signatures):
        for left, columns in _blocks(signatures, top):
            apart = groups[top : top + BLOCK, None] != groups[left : left + BLOCK]
            if not apart.any():
                continue
            first, second = np.nonzero((rows @ columns.T > threshold) & apart)
            groups = join(first + top, second + left)
    return groups


def merged_keys(keys: Sequence[Sequence[str]]) -> list[str]:
    """One name for all the items that share any key, directly or through others."""
    sets = DisjointSet(key for item in keys for key in item)
    for item in keys:
        for key in item[1:]:
            sets.merge(item[0], key)
    return [sets[item[0]] for item in keys]
