"""Class names: the reserved ones, and one spelling for each of the others."""

from collections import Counter
from collections.abc import Iterable

from sonar_perception.records import BACKGROUND, UNKNOWN, Spellings

IGNORED = "ignore"  # A region that is neither example nor background, as COCO's `iscrowd` is.
UNLABELLED = "unlabelled"  # The class of a box that its file gives no name.


def one_spelling(labels: Iterable[str]) -> dict[str, str]:
    """Map `Can` and `can` to the commoner of the two, or to lower case where they tie."""
    counts, spelt = Counter(labels), Spellings((BACKGROUND, UNKNOWN, IGNORED))
    commonest_first = sorted(counts, key=lambda label: (counts[label], label), reverse=True)
    return {label: spelt(label) for label in commonest_first}
