"""The one error that a command shows as a message instead of a traceback."""

from collections.abc import Iterator
from contextlib import contextmanager


class CommandError(Exception):
    """Something the user can put right. The message names the cause."""


@contextmanager
def bad_arguments(prefix: str = "") -> Iterator[None]:
    """The library refuses an argument with one of these, and its message names the cause."""
    try:
        yield
    except (ValueError, TypeError) as error:
        raise CommandError(f"{prefix}{error}") from None
