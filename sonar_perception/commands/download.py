"""`download`: the public data sets."""

from collections.abc import Sequence
from pathlib import Path

from sonar_perception.datasets import download as sets
from sonar_perception.datasets.public import data_root
from sonar_perception.errors import SonarError


def download(names: Sequence[str], data: Path | None, url: str | None) -> None:
    """A set that is there already stays as it is."""
    names = names or list(sets.ADDRESSES)
    if unknown := set(names) - sets.ADDRESSES.keys():
        raise SonarError(f"no data set {unknown.pop()!r}; choose from {', '.join(sets.ADDRESSES)}")
    if url and len(names) != 1:
        raise SonarError("--url serves one set: name it")
    for name in names:
        if not (target := data_root(data) / name).exists():
            sets.download(url or sets.ADDRESSES[name], target)
        print(f"{name} is in {target}")
