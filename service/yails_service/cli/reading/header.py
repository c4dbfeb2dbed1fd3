"""Find the line that names the columns. The label, or a model's features, say what to look for."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from yails_service.cli.errors import CommandError
from yails_service.cli.reading.cells import is_number
from yails_service.cli.reading.roles import listed, plain
from yails_service.cli.reading.source import Source

MOST_TITLE_LINES = 50
SAMPLE_LINES = MOST_TITLE_LINES + 30
_NUMERIC = re.compile(r"[-+\u2212]?[.,]?\d[\d.,:/ TZ+-]*([eE][-+]?\d+)?")  # or a date
# What Orange, R, pandas and people write under a column's name: its type, its role or its unit.
_DESCRIPTION = re.compile(
    r"continuous|discrete|numeric|nominal|categor(ical|y)|string|str|text|object|character|factor"
    r"|number|integer|int\d*|float\d*|double|real|bool(ean)?|date(time)?|time|class|meta|ignore"
    r"|[<(\[].*[>)\]]",
    re.IGNORECASE,
)
_ORANGE_TYPE = re.compile(r"[cdst]|continuous|discrete|string|text|time")
_ORANGE_ROLES = re.compile(r"(([cimw]|class|ignore|meta|weight|\S+=\S*)( |$))*")


@dataclass(frozen=True)
class Row:
    cells: list[str]  # trimmed
    line: int  # where it ends, counted from 1
    is_quoted: bool = False  # its first cell
    is_merged_down: bool = False  # with the next row of its sheet, in some cell


@dataclass(frozen=True)
class Header:
    cells: list[str]  # one for each cell of a data row; a column without a name has ""
    layout: str  # the separator, or the sheet's name
    line: int  # the data begins after it
    below: Sequence[Row]  # the first rows of data
    skipped: Sequence[Row] = ()  # between the names and the data
    coded: Sequence[int] = ()  # the columns of numbers that those rows declare to be categories

    @cached_property
    def has_hashes(self) -> bool:
        """Whether most rows of data begin with "#", as a ticket's number or a colour does."""
        firsts = [row.cells[0] for row in self.below if len(row.cells) == len(self.cells)]
        return 2 * sum(cell.startswith("#") for cell in firsts) > len(firsts)


def is_numeric(cell: str) -> bool:
    return _NUMERIC.fullmatch(cell) is not None or is_number(cell)


def find_header(readings: Mapping[str, Sequence[Row]], source: Source) -> Header:
    """Choose among the first rows of each way to read the file: each separator, or each sheet.

    Titles and notes may stand above the header. They may name a column too, but are narrower.
    """
    if not any(readings.values()):
        raise CommandError(f"{source.path} is empty.")
    if source.no_header:
        return _numbered(readings)
    candidates = [
        Header(_names(row, rows[at + 1 :]), layout, row.line, rows[at + 1 :])
        for layout, rows in readings.items()
        for at, row in enumerate(rows)
        if row.line <= rows[0].line + MOST_TITLE_LINES
    ]
    wanted = {plain(name) for name in ([source.label] if source.label else source.vocabulary or ())}
    hits = [len(wanted.intersection(map(plain, header.cells))) for header in candidates]
    most = max(hits)
    likeliest = [header for header, n in zip(candidates, hits, strict=True) if n == most]
    widest = max(map(_width, likeliest))
    wide = [header for header in likeliest if _width(header) > widest * 2 / 3]
    # Of a header whose cells span several rows, the last row names the columns.
    upper = {(at, row.line) for at, rows in readings.items() for row in rows if row.is_merged_down}
    header = min(wide, key=lambda header: ((header.layout, header.line) in upper, header.line))
    if most and _is_data(header, wanted, readings[header.layout], source):
        raise CommandError(
            f"line {header.line} would be the header, but it looks like data: "
            f"{listed(header.cells, 6)}. If the file has no header, pass --no-header, "
            "which names the columns 1, 2, 3 and so on."
        )
    return _past_descriptions(header, source)


def _numbered(readings: Mapping[str, Sequence[Row]]) -> Header:
    data = {layout: [r for r in rows if r.cells[0][:1] != "#"] for layout, rows in readings.items()}
    layout = max(data, key=lambda layout: min((len(row.cells) for row in data[layout]), default=0))
    rows = data[layout] or readings[layout]
    return Header([str(at + 1) for at in range(len(rows[0].cells))], layout, 0, rows)


def _names(row: Row, below: Sequence[Row]) -> list[str]:
    """Return a name for each cell of the rows below."""
    names = [row.cells[0].removeprefix("# "), *row.cells[1:]]  # as NumPy writes a header
    if not below:
        return names
    first = below[0].cells
    # R gives each row a name, in quotes, and that column none.
    if all(row.is_quoted and len(row.cells) == len(names) + 1 for row in below[:10]) and any(
        row.cells[-1] for row in below[:10]
    ):
        return ["", *names]
    # Some programs end only the header, or only the data rows, with a separator.
    if any(names[len(first) :]) or any(first[len(names) :]):
        return names
    return (names + [""] * len(first))[: len(first)]


def _width(header: Header) -> int:
    return sum(map(bool, header.cells))


def _is_data(header: Header, wanted: set[str], rows: Sequence[Row], source: Source) -> bool:
    """In a file with no header, any row that happens to hold the label's name would pass for it."""
    below = [row for row in header.below if row.cells != header.cells]
    columns = _columns(header.cells, below, source)
    if any(_is_text_over_numbers(name, cells, source) for name, cells in columns):
        return False
    if not all(is_numeric(name) for name in header.cells if plain(name) in wanted):
        return 2 * sum(name in cells for name, cells in columns) > len(columns) > 1
    # Numbers can be names: pandas counts 0, 1, 2, and a table may have a column for each year.
    numbers = [name for name in header.cells if is_numeric(name)]
    first = int(numbers[0]) if numbers[0].isdecimal() else 0
    is_count = len(numbers) > 1 and numbers == [str(first + at) for at in range(len(numbers))]
    above = (row for row in rows if row.line < header.line)
    return not is_count or any(len(row.cells) == len(header.cells) for row in above)


def _past_descriptions(header: Header, source: Source) -> Header:
    if _has_orange_types(header, source):
        types, second = header.below[:2]
        skipped = [types, second] if all(map(_ORANGE_ROLES.fullmatch, second.cells)) else [types]
        below = header.below[len(skipped) :]
        coded = [
            at
            for at, (kind, cells) in enumerate(_columns(types.cells, below, source))
            if (kind in ("d", "discrete") or " " in kind) and any(map(is_number, cells))
        ]
        return replace(header, line=skipped[-1].line, below=below, skipped=skipped, coded=coded)
    for _ in range(2):  # a line of types, and one of units
        if len(header.below) < 2 or not _describes(header.below[0], header.below[2:], source):
            break
        row, *below = header.below
        header = replace(header, line=row.line, below=below, skipped=[*header.skipped, row])
    return header


def _has_orange_types(header: Header, source: Source) -> bool:
    """Orange writes under each name a type, or all the column's values with spaces between."""
    if len(header.below) < 3 or len(header.below[0].cells) != len(header.cells):
        return False
    types, second, *rest = header.below
    columns = [(kind, cells) for kind, cells in _columns(types.cells, rest, source) if kind]
    for kind, cells in columns:
        values = {value.replace("\\ ", " ") for value in re.split(r"(?<!\\) ", kind)}
        if not (_ORANGE_TYPE.fullmatch(kind) or (len(values) > 1 and cells and cells <= values)):
            return False
    # Letters such as "c" and "d" may also be data, which would come again or have no blanks below.
    has_roles = all(map(_ORANGE_ROLES.fullmatch, second.cells)) and "" in second.cells
    return bool(columns) and (has_roles or all(kind not in cells for kind, cells in columns))


def _describes(row: Row, below: Sequence[Row], source: Source) -> bool:
    """Tell whether a row holds types or units: no number, and nothing that its column has again."""
    columns = [(cell, cells) for cell, cells in _columns(row.cells, below, source) if cell]
    if not below or any(is_numeric(cell) or cell in cells for cell, cells in columns):
        return False
    typed = [cell for cell, _ in columns if _DESCRIPTION.fullmatch(cell)]
    over_numbers = [cell for cell, cells in columns if _is_text_over_numbers(cell, cells, source)]
    if over_numbers:
        return len(over_numbers) > 1 or bool(typed) or 2 * len(columns) < len(row.cells)
    return 2 * len(typed) > len(columns)


def _columns(cells: list[str], rows: Sequence[Row], source: Source) -> list[tuple[str, set[str]]]:
    """Pair each cell with the known values under it."""
    whole = [row.cells for row in rows if len(row.cells) == len(cells)]
    marks = source.unknown_marks
    return [(cell, {row[at] for row in whole} - marks) for at, cell in enumerate(cells)]


def _is_text_over_numbers(cell: str, below: set[str], source: Source) -> bool:
    is_text = not is_numeric(cell) and not {cell, cell.upper()} & source.unknown_marks
    return is_text and bool(below) and all(map(is_numeric, below))
