"""Recognising a recording by its frames, whatever file they arrive in."""

import hashlib
from collections.abc import Iterable

from sonar_perception.records import Grey

KEPT = 32


def fingerprint(image: Grey) -> str:
    return hashlib.blake2b(image[::4, ::4].tobytes(), digest_size=6).hexdigest()


def sample(fingerprints: Iterable[str]) -> list[str]:
    """A few that stand for all. The smallest hashes are a fair draw in any order of frames."""
    return sorted(set(fingerprints))[:KEPT]
