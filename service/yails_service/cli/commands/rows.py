"""What the commands that read a data file share."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from yails_service.cli.errors import CommandError
from yails_service.cli.reading.files import estimate_rows
from yails_service.cli.reading.reader import Reader
from yails_service.cli.terminal import counted, progress_bar, say


@contextmanager
def reading(reader: Reader, verb: str, *, show: bool = True) -> Iterator[Callable[[int], None]]:
    """Give a function that takes the rows done. It moves the bar, and shows any new notes."""
    said: set[str] = set()

    def say_notes() -> None:
        for note in reader.notes:
            if note not in said:
                said.add(note)
                say(f"Note: {note}")

    with progress_bar(verb, partial(estimate_rows, reader.source), show=show) as move_bar:

        def done(rows: int) -> None:
            say_notes()
            move_bar(rows)

        yield done
    say_notes()
    if reader.unlabelled:
        but = ", though the profiles counted them" if reader.source.keeps_unlabelled else ""
        say(f"Note: left out {counted(reader.unlabelled, 'row')} with no label{but}.")


def nothing_to_learn(reader: Reader) -> CommandError:
    return CommandError(f"{reader.source.path} has no rows with a label.")
