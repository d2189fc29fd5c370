"""Options that several commands share. Nothing heavy is imported here, so `--help` is quick."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from sonar_perception.settings import KINDS, describe, parse

SourcePath = Annotated[
    Path, Argument(metavar="SOURCE", help="A bag, a sonar's log, a video, or an image folder.")
]
SourcePaths = Annotated[
    list[Path],
    Argument(metavar="SOURCE...", help="Bags, sonars' own logs, videos or folders of images."),
]
DatasetPath = Annotated[Path, Argument(metavar="DATASET", help="A folder with a folder per class.")]
Output = Annotated[Path, Option("--output", "-o", help="Where to write the result.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace an earlier output.")]
Boxes = Annotated[
    str | None, Option(help="Labelled boxes: a topic of the bag, or a labelling tool's export.")
]
Ignore = Annotated[
    list[str] | None,
    Option(metavar="LABEL", help="Count this class's boxes neither way. Repeatable."),
]
Poses = Annotated[
    Path | None,
    Option(help="A navigation CSV, in place of the bag's /tf or odometry: time, place, heading."),
]
SplitName = Annotated[
    str | None,
    Option(
        help="groups (whole scenes; the default), folders (the default with train/ and val/), "
        "ordered, shuffled or none."
    ),
]
PublicData = Annotated[
    Path | None,
    Option(envvar="SONAR_DATA", help="The folder of the public sets. Default: the download cache."),
]
Jobs = Annotated[int | None, Option(min=1, help="Local processes. Default: one for each core.")]
Scheduler = Annotated[str | None, Option(help="Run the jobs on the Dask cluster at this address.")]


def with_settings(command: Callable[..., None]) -> Callable[..., None]:
    """Turn each argument that is a kind of settings into one option for each of its fields."""
    signature = inspect.signature(command)
    kinds = {p.name: p.annotation for p in signature.parameters.values() if p.annotation in KINDS}
    parameters = [p for p in signature.parameters.values() if p.name not in kinds]
    for setting in (setting for kind in kinds.values() for setting in fields(kind)):
        is_switch = setting.type in (bool, bool | None)
        option = Option(help=describe(setting), metavar=None if is_switch else "VALUE")
        annotation = Annotated[bool | None, option] if is_switch else Annotated[str | None, option]
        keyword = inspect.Parameter.KEYWORD_ONLY
        parameters.append(
            inspect.Parameter(setting.name, keyword, default=None, annotation=annotation)
        )

    @functools.wraps(command)
    def gathered(**given: Any) -> None:  # noqa: ANN401
        settings = {
            name: parse(kind, {setting.name: given.pop(setting.name) for setting in fields(kind)})
            for name, kind in kinds.items()
        }
        command(**given, **settings)

    gathered.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    gathered.__annotations__ = {p.name: p.annotation for p in parameters}
    return gathered
