"""The one error that a command shows as a message instead of a traceback."""

from collections.abc import Iterator
from contextlib import contextmanager

import typer

from yails_service.cli.terminal import say


class CommandError(Exception):
    """Something the user can put right. The message names the cause."""


@contextmanager
def reported() -> Iterator[None]:
    try:
        yield
    except CommandError as error:
        say(f"Error: {error}")
        raise typer.Exit(1) from None
