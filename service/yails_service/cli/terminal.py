"""What the user sees. Results go to standard output, and everything else to standard error."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from pydantic_core import to_json


def printable(text: str) -> str:
    """Text from a file cannot move the cursor or recolour the terminal."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def say(message: str) -> None:
    with suppress(BrokenPipeError):  # a note that nobody reads must not end the work
        print(printable(message), file=sys.stderr, flush=True)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def json_bytes(value: Any) -> bytes:
    """Whole numbers may be of any size. NaN and the infinities are null."""
    return to_json(value, inf_nan_mode="null", bytes_mode="hex", fallback=str)


def print_json(value: Any) -> None:
    sys.stdout.buffer.write(json_bytes(value) + b"\n")


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]], *, text_column: int) -> None:
    """Numbers on the right of their columns. In a pipe, a row is never wrapped."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, pad_edge=False)
    for position, name in enumerate(header):
        is_text = position == text_column
        table.add_column(
            name, justify="left" if is_text else "right", no_wrap=not is_text, overflow="fold"
        )
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    if sys.stdout.isatty():
        Console().print(table)
    else:
        console = Console(width=sys.maxsize)
        with console.capture() as capture:
            console.print(table)
        print("\n".join(line.rstrip() for line in capture.get().splitlines()))


@contextmanager
def progress_bar(
    verb: str, count_rows: Callable[[], int | None], *, show: bool = True
) -> Iterator[Callable[[int], None]]:
    """Give a function that takes the rows done so far. Only a terminal shows anything."""
    if not (show and sys.stderr.isatty()):
        yield lambda done: None
        return
    from threading import Thread

    from rich import progress
    from rich.console import Console

    with progress.Progress(
        "{task.description}",
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        "{task.completed:,} rows",
        progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task(verb, total=None)
        # The work starts at once, and the bar gets its length when the count is in.
        Thread(target=lambda: bar.update(task, total=count_rows()), daemon=True).start()
        yield lambda done: bar.update(task, completed=done)
