"""Keep the named columns of a delimited file or a sheet, and the rows that hold data."""

import re
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from yails_service.cli.reading import files
from yails_service.cli.reading.cells import holds
from yails_service.cli.reading.header import Header, find_header, is_numeric
from yails_service.cli.reading.roles import find_column, listed
from yails_service.cli.reading.source import Source

Notes = dict[str, None]  # a set that keeps its order
CODES = {b"numbers": b"codes"}  # a field's metadata, if the file says that it holds categories

_TOTAL = re.compile(r"(grand )?(totals?|sum):?", re.IGNORECASE)
_SPREADSHEET_ERROR = r"^#[A-Z/0]+[!?]?$"


def read_table(source: Source, notes: Notes) -> Iterator[pa.RecordBatch]:
    """Every cell as text, and at least one batch, so that the names are known."""
    file = files.Workbook(source) if source.kind == "xlsx" else files.Delimited(source)
    readings = file.first_rows()
    header = find_header(readings, source)
    named = [position for position, name in enumerate(header.cells) if name]
    names = [header.cells[position] for position in named]
    if source.kind == "xlsx" and sum(map(bool, readings.values())) > 1:
        notes[f"only the sheet {header.layout!r} is read. --sheet names another."] = None
    if len(named) <= named[-1] and source.vocabulary is None:
        notes["columns without a name are left out."] = None
    for row in header.skipped:
        notes[f"left out line {row.line}, of types or units: {listed(row.cells, 6)}."] = None
    if isinstance(file, files.Workbook) and (line := file.first_merged_across(header)):
        notes[f"cells merged across columns, as in line {line}, fill only the first."] = None
    schema = pa.schema(
        pa.field(header.cells[at], pa.string(), metadata=CODES if at in header.coded else None)
        for at in named
    )
    yield pa.record_batch([pa.nulls(0, pa.string())] * len(names), schema=schema)
    comment_mark = _comment_mark(header, source)
    for lines in file.read(header) if header.below else ():
        if comment_mark and holds(lines[0], b"#"):
            lines = _without_comments(lines, comment_mark, notes)
        chunk = lines.select(named).rename_columns(names)
        is_empty = _same_as(chunk, [""] * len(names))
        if is_empty.true_count and source.label is None:
            notes["rows whose cells are all empty are left out, and get no answer."] = None
        chunk = _without(chunk, is_empty)
        if len(names) > 1 and not source.no_header:  # files joined end to end each bring theirs
            chunk = _without(chunk, _same_as(chunk, names))
        if source.kind != "xlsx":
            notes |= dict.fromkeys(_swallowed_rows(chunk, header))
        if len(chunk) and _TOTAL.fullmatch(last := chunk[0][-1].as_py().strip()):
            notes[f"a row that begins with {last!r} seems to hold totals, not data."] = None
        yield chunk


def _comment_mark(header: Header, source: Source) -> str | None:
    """What a row that was commented out begins with. "#ff0000" or "#123" may well be data."""
    is_text = any(find_column(n, header.cells[:1]) for n in (*source.text, *source.declared_text))
    if is_text or header.has_hashes:
        return None
    others = {row.cells[0] for row in header.below if not row.cells[0].startswith("#")}
    return "#" if all(map(is_numeric, others - source.unknown_marks)) else "# "


def _without_comments(lines: pa.RecordBatch, mark: str, notes: Notes) -> pa.RecordBatch:
    is_error = pc.match_substring_regex(lines[0], _SPREADSHEET_ERROR)
    comments = pc.and_not(pc.starts_with(lines[0], mark), is_error)
    if comments.true_count:
        notes[f"rows that begin with {mark!r} are left out as comments."] = None
    return _without(lines, comments)


def _same_as(chunk: pa.RecordBatch, cells: list[str]) -> pa.Array:
    """Which rows hold just these cells. Nearly always, one column shows that none does."""
    same = pa.repeat(True, len(chunk))
    for column, cell in zip(reversed(chunk.columns), reversed(cells), strict=True):
        same = pc.and_(same, pc.equal(pc.utf8_trim(column, " \t\ufeff"), cell))
        if not same.true_count:
            break
    return same


def _without(chunk: pa.RecordBatch, rows: pa.Array) -> pa.RecordBatch:
    return chunk.filter(pc.invert(rows)) if rows.true_count else chunk


def _swallowed_rows(chunk: pa.RecordBatch, header: Header) -> Iterator[str]:
    """A stray quotation mark makes one valid cell of all the rows up to the next one."""
    for name, cells in zip(chunk.schema.names, chunk.columns, strict=True):
        if holds(cells, b"\n"):
            breaks = pc.count_substring(pc.utf8_trim_whitespace(cells), "\n")
            whole_rows = pc.multiply(breaks, len(header.cells) - 1)
            alike = pc.equal(pc.count_substring(cells, header.layout), whole_rows)
            if pc.and_(alike, pc.greater(breaks, 0)).true_count:
                yield f"a value in column {name!r} seems to hold whole rows. Is a quote unclosed?"
