"""Recognising a recording by its frames, whatever file they arrive in."""

import hashlib
from collections.abc import Iterable

from sonar_perception.records import Grey

SAMPLE_SIZE = 32
STRIDE = 4  # Every fourth pixel of every fourth row is hashed.
MIN_SIDE = 4 * STRIDE  # Smaller crops of different recordings may agree by chance.


def fingerprint(image: Grey) -> str:
    return hashlib.blake2b(image[::STRIDE, ::STRIDE].tobytes(), digest_size=6).hexdigest()


def telling_fingerprints(image: Grey) -> tuple[str, ...]:
    """The fingerprint, or none for a blank or tiny picture, which any recording may hold."""
    hashed = image[::STRIDE, ::STRIDE]
    is_telling = min(image.shape) >= MIN_SIDE and hashed.min() != hashed.max()
    return (fingerprint(image),) if is_telling else ()


def sample(fingerprints: Iterable[str]) -> list[str]:
    """A few that stand for all. The smallest hashes are a fair draw in any order (MinHash)."""
    return sorted(set(fingerprints))[:SAMPLE_SIZE]
