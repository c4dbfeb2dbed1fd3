"""Benchmarks print Markdown, so that their output goes into the docs as it is."""

from collections.abc import Iterable, Sequence


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A heading and a table whose first column names the row."""
    rule = ["---", *["---:"] * (len(header) - 1)]
    lines = (f"| {' | '.join(map(str, cells))} |" for cells in (header, rule, *rows))
    print(f"### {title}\n", *lines, "", sep="\n", flush=True)
