"""Class names: the reserved one for ignored regions, and one spelling for each of the others."""

from collections import Counter
from collections.abc import Iterable

from sonar_perception.records import BACKGROUND, UNKNOWN

IGNORED = "ignore"  # A region that is neither example nor background, as COCO's `iscrowd` is.


def one_spelling(labels: Iterable[str]) -> dict[str, str]:
    """Map `Can` and `can` to the commoner of the two, or to lower case where they tie."""
    counts = Counter(labels)
    chosen = {reserved: reserved for reserved in (BACKGROUND, UNKNOWN, IGNORED)}
    for label in sorted(counts, key=lambda label: (counts[label], label), reverse=True):
        chosen.setdefault(label.casefold(), label)
    return {label: chosen[label.casefold()] for label in counts}
