"""`download`: the public data sets."""

from typing import Annotated

from typer import Argument, Option

from sonar_perception.cli.options import PublicData


def download(
    names: Annotated[
        list[str] | None, Argument(help="marine-debris, nksid. Default: both.")
    ] = None,
    data: PublicData = None,
    url: Annotated[str | None, Option(help="Fetch one set's zip file from this mirror.")] = None,
) -> None:
    """Fetch and unpack the public data sets."""
    from sonar_perception.commands import download as command

    command.download(names or [], data, url)
