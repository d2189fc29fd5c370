"""The error that every expected failure raises."""

from collections.abc import Iterator
from contextlib import contextmanager


class SonarError(ValueError):
    """Bad input or a bad setting. The message is written for the user and names the cause."""


@contextmanager
def blamed_on(subject: str) -> Iterator[None]:
    """Turn whatever a library's parser raises on bad bytes into our own error."""
    try:
        yield
    except Exception as error:
        raise SonarError(f"{subject}: {str(error) or type(error).__name__}") from error
