"""Declaring a setting, and parsing its value."""

import math
from collections.abc import Mapping
from dataclasses import field, fields
from typing import TYPE_CHECKING, Any, TypeVar

from sonar_perception.errors import SonarError, blamed_on

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

Settings = TypeVar("Settings", bound="DataclassInstance")


def setting(default: Any, description: str, *choices: str) -> Any:  # noqa: ANN401
    return field(default=default, metadata={"help": description, "choices": choices})


def describe(declared: Any) -> str:  # noqa: ANN401
    choices = declared.metadata["choices"]
    return str(declared.metadata["help"] + (f" One of {', '.join(choices)}." if choices else ""))


def parse(kind: type[Settings], values: Mapping[str, object]) -> Settings:
    """Build settings from values as a shell, a YAML file or ROS gives them."""
    import msgspec

    known = {declared.name: declared for declared in fields(kind)}
    parsed = {}
    for key, value in values.items():
        if (declared := known.get(str(key).lower())) is None:
            raise SonarError(f"no setting {key!r}; choose from {', '.join(known)}")
        if value is None or value == "":
            continue
        if declared.type in (str, str | None):
            # YAML turns `12` into a number and `[1, 2, 3, 4]` into a list.
            text = str(value).strip()
            parsed[declared.name] = text.lower() if declared.metadata["choices"] else text
        else:
            with blamed_on(f"{key} cannot be {value!r}", msgspec.ValidationError):
                parsed[declared.name] = msgspec.convert(value, declared.type, strict=False)
    return kind(**parsed)


def pick(kind: type[Settings], values: Mapping[str, object]) -> Settings:
    """Parse the values that belong to one kind of settings."""
    return parse(kind, {f.name: values[f.name] for f in fields(kind) if f.name in values})


def changed_values(settings: "DataclassInstance") -> dict[str, Any]:
    """The settings that are not at their defaults."""
    values = ((declared, getattr(settings, declared.name)) for declared in fields(settings))
    return {declared.name: value for declared, value in values if value != declared.default}


def check_values(settings: "DataclassInstance") -> None:
    for declared in fields(settings):
        value, choices = getattr(settings, declared.name), declared.metadata["choices"]
        if choices and value is not None and value not in choices:
            raise SonarError(f"{declared.name} must be one of {', '.join(choices)}, not {value!r}")
        if isinstance(value, float) and not math.isfinite(value):
            raise SonarError(f"{declared.name} must be a finite number, not {value}")
