"""Stored JSON that carries a format version."""

from typing import TypeVar

import msgspec

from sonar_perception.errors import SonarError

Record = TypeVar("Record")


class _Versioned(msgspec.Struct):
    format: int


def decode_versioned(content: bytes, record: type[Record], newest: int) -> Record:
    """Read stored JSON, looking at its format version before anything else."""
    version = msgspec.json.decode(content, type=_Versioned).format
    if version > newest:
        raise SonarError(
            f"it has format {version}, and this release reads up to {newest}: "
            "upgrade sonar_perception"
        )
    return msgspec.json.decode(content, type=record)
