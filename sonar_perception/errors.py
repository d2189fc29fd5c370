"""The error that every expected failure raises."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class SonarError(ValueError):
    """Bad input or a bad setting. The message is written for the user and names the cause.

    Any other exception from the package, `OSError` aside, is a bug in it.

    Example:
        >>> try:
        ...     sp.load_model("missing.sonar")
        ... except sp.SonarError as error:
        ...     print(error)
    """


@contextmanager
def blamed_on(subject: str, *expected: type[Exception]) -> Iterator[None]:
    """Name the subject in our own errors, and in those that a library raises on bad input.

    Only the `expected` types are translated, so that a bug of ours stays a traceback.
    """
    translated: tuple[type[Exception], ...] = (SonarError, *expected)
    try:
        yield
    except translated as error:
        # YAML and XML parsers explain themselves over several lines.
        reason = " ".join(filter(None, map(str.strip, str(error).splitlines())))
        raise SonarError(f"{subject}: {reason or type(error).__name__}") from error


def refuse_unused(names: Iterable[str], occasion: str) -> None:
    """Refuse these settings or options, if there are any. `occasion` follows "has no effect"."""
    if unused := list(names):
        verb = "has" if len(unused) == 1 else "have"
        raise SonarError(f"{' and '.join(unused)} {verb} no effect{occasion}")
