"""`download`: the public data sets."""

from typing import Annotated

from typer import Argument, Option

from sonar_perception.cli.options import PublicData
from sonar_perception.errors import SonarError


def download(
    names: Annotated[
        list[str] | None, Argument(help="marine-debris, nksid. Default: both.")
    ] = None,
    data: PublicData = None,
    url: Annotated[str | None, Option(help="Fetch one set's zip file from this mirror.")] = None,
) -> None:
    """Fetch and unpack the public data sets."""
    from sonar_perception.datasets import download as sets
    from sonar_perception.datasets.public import data_root

    names = names or list(sets.ADDRESSES)
    if unknown := set(names) - sets.ADDRESSES.keys():
        raise SonarError(f"no data set {unknown.pop()!r}; choose from {', '.join(sets.ADDRESSES)}")
    if url and len(names) != 1:
        raise SonarError("--url serves one set: name it")
    for name in names:
        if not (target := data_root(data) / name).exists():
            sets.download(url or sets.ADDRESSES[name], target)
        print(f"{name} is in {target}")
