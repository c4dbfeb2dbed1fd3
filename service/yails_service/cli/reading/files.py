"""From bytes to rows: one library call for each format, and its errors in plain words."""

import csv
import io
import re
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain, count, islice
from typing import Any, TypeVar

import pyarrow as pa
from pydantic_core import from_json

from yails_service.cli.errors import CommandError
from yails_service.cli.reading.cells import decimal_point_lead, with_decimal_point
from yails_service.cli.reading.header import SAMPLE_LINES, Header, Row
from yails_service.cli.reading.roles import find_column, listed
from yails_service.cli.reading.source import Source
from yails_service.cli.terminal import counted

# About what a batch takes in a text file, and so the longest row of a narrow one.
BATCH_BYTES = 2 << 20
BATCH_BYTES_PER_COLUMN = 16 << 10  # each column of a batch costs some calls, however short it is
BATCH_CELLS = 400_000
SEPARATORS = ",;\t|"

Item = TypeVar("Item")
Objects = dict[int, dict[str, Any]]  # by their number in the file
Flatten = Callable[[dict[str, Any], int], dict[str, Any]]  # takes an object and its number

_ONE_ON_EACH_LINE = "JSON Lines has one whole object on each line."
_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
_ARFF_COMMENT = re.compile(rf"({_QUOTED})|(?<=[\s}}])%.*")
_ARFF_ATTRIBUTE = re.compile(
    rf"@attribute +({_QUOTED}|\S+) +(date|numeric|real|integer)\b *(.*)", re.IGNORECASE
)
# The letters of Java's SimpleDateFormat. Any other run of one letter means what the letter does.
_STRPTIME = {
    **{"y": "%Y", "yy": "%y", "M": "%m", "MMM": "%b", "MMMM": "%B", "d": "%d", "E": "%a"},
    **{"EEEE": "%A", "H": "%H", "h": "%I", "m": "%M", "s": "%S", "S": "%f", "a": "%p"},
    **{"Z": "%z", "X": "%z", "z": "%Z"},
}


class Delimited:
    """A CSV or TSV file. Cells stay text, so the label 01 does not become 1."""

    def __init__(self, source: Source) -> None:
        self._source = source
        csv.field_size_limit(2**31 - 1)
        with _open_text(source) as file:
            self._head = list(islice(file, SAMPLE_LINES))

    def first_rows(self) -> dict[str, list[Row]]:
        return {mark: list(self._rows(mark)) for mark in self._source.separator or SEPARATORS}

    def read(self, header: Header) -> Iterator[pa.RecordBatch]:
        if self._has_spaces_before_quotes(header.layout):
            return _as_batches(self._read_slowly(header), len(header.cells))
        return self._read_quickly(header)

    def _rows(self, separator: str) -> Iterator[Row]:
        reader = csv.reader(self._head, delimiter=separator, skipinitialspace=True)
        start = 0
        for cells in reader:
            if any(trimmed := [cell.strip().removeprefix("\ufeff") for cell in cells]):
                yield Row(trimmed, reader.line_num, self._head[start].startswith('"'))
            start = reader.line_num

    def _has_spaces_before_quotes(self, separator: str) -> bool:
        """Arrow would take such quotes for part of the cell. Python's reader is slower."""
        spaced = csv.reader(self._head, delimiter=separator)
        if not any(cell.startswith(" ") for cells in spaced for cell in cells):
            return False
        with _open_text(self._source) as file:
            return any(' "' in block for block in iter(lambda: file.read(BATCH_BYTES), ""))

    def _read_slowly(self, header: Header) -> Iterator[list[str]]:
        with _open_text(self._source) as file:
            lines = islice(file, header.line, None)
            rows = csv.reader(lines, delimiter=header.layout, skipinitialspace=True)
            for number, cells in enumerate(filter(None, rows), 1):
                if len(cells) == len(header.cells):
                    yield cells
                elif not _is_no_data(text := header.layout.join(cells), header):
                    raise _wrong_width(number, len(cells), text, header)

    def _read_quickly(self, header: Header) -> Iterator[pa.RecordBatch]:
        from pyarrow import csv

        source, names = self._source, _positions(len(header.cells))
        invalid_rows = []

        def on_invalid_row(row: Any) -> str:
            if _is_no_data(row.text, header):
                return "skip"
            invalid_rows.append(row)
            return "error"

        with _plain_errors(source):
            try:
                yield from csv.open_csv(
                    pa.input_stream(source.path, compression="gzip" if source.gzipped else None),
                    csv.ReadOptions(
                        column_names=names,
                        skip_rows=header.line,
                        encoding=source.encoding,
                        block_size=max(BATCH_BYTES, BATCH_BYTES_PER_COLUMN * min(len(names), 1024)),
                        use_threads=False,
                    ),
                    csv.ParseOptions(
                        delimiter=header.layout,
                        newlines_in_values=True,
                        invalid_row_handler=on_invalid_row,
                    ),
                    csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
                )
            except pa.ArrowInvalid:
                if not invalid_rows:
                    raise
                row = invalid_rows[0]
                number = row.number - header.line
                raise _wrong_width(number, row.actual_columns, row.text, header) from None


class Workbook:
    """A spreadsheet, whose cells are read as the text that a CSV export of it would hold."""

    def __init__(self, source: Source) -> None:
        from python_calamine import CalamineError, CalamineWorkbook, MergedCellsNotSupported

        self._decimal = source.decimal
        with _plain_errors(source, CalamineError), source.open() as file:
            book = CalamineWorkbook.from_filelike(file)
            names = book.sheet_names
            if source.sheet is not None:
                if (name := find_column(source.sheet, names)) is None:
                    raise CommandError(f"--sheet {source.sheet!r} is not one of {listed(names)}.")
                names = [name]
            try:
                self._sheets = {n: book.get_sheet_by_name(n, load_merged_cells=True) for n in names}
                self._merged = {n: sheet.merged_cell_ranges for n, sheet in self._sheets.items()}
            except MergedCellsNotSupported:  # in ODS
                self._sheets = {
                    n: book.get_sheet_by_name(n, load_merged_cells=False) for n in names
                }
                self._merged = {name: [] for name in names}

    def first_rows(self) -> dict[str, list[Row]]:
        return {name: list(islice(self._rows(name), SAMPLE_LINES)) for name in self._sheets}

    def read(self, header: Header) -> Iterator[pa.RecordBatch]:
        rows = (row.cells for row in self._rows(header.layout) if row.line > header.line)
        return _as_batches(rows, len(header.cells))

    def first_merged_across(self, header: Header) -> int | None:
        """The first line of data that has one cell for several columns."""
        spans = self._merged[header.layout]
        lines = (top + 1 for (top, left), (_, right) in spans if right > left)
        return min((line for line in lines if line > header.line), default=None)

    def _values(self, sheet: Any) -> Iterable[list[Any]]:
        """Numbers that were typed as text may have decimal commas, unlike the sheet's own."""
        first = chain.from_iterable(islice(sheet.iter_rows(), SAMPLE_LINES))
        lead = decimal_point_lead(value.strip() for value in first if isinstance(value, str))
        rows: Iterable[list[Any]] = sheet.iter_rows()
        if (self._decimal or ("," if lead < 0 else ".")) == ".":
            return rows
        return (
            [with_decimal_point(v.strip()) if isinstance(v, str) else v for v in row]
            for row in rows
        )

    def _rows(self, name: str) -> Iterator[Row]:
        """A cell that is merged over several rows holds its value in each."""
        sheet, starting, spanning = self._sheets[name], defaultdict(list), []
        for (top, left), (bottom, _) in self._merged[name]:
            starting[top].append((left - (sheet.start or (0, 0))[1], bottom))
        for at, values in enumerate(self._values(sheet) if sheet.height else ()):
            cells = list(map(_cell_text, values))
            is_empty = not any(cells)
            spanning += [
                (c, last, cells[c]) for c, last in starting.get(at, ()) if 0 <= c < len(cells)
            ]
            for column, _, text in spanning:
                cells[column] = text
            spanning = [span for span in spanning if span[1] > at]
            if not is_empty:
                yield Row(cells, at + 1, is_merged_down=bool(spanning))


def read_parquet(source: Source) -> Iterator[pa.RecordBatch]:
    from pyarrow.parquet import ParquetFile

    with _plain_errors(source), source.open() as file:
        parquet = ParquetFile(file, buffer_size=BATCH_BYTES, pre_buffer=False)
        schema = parquet.schema_arrow
        # pandas stores a frame's unnamed index as a column.
        named = [at for at, name in enumerate(schema.names) if "__index_level_" not in name]
        views = [at for at in named if schema.types[at] == pa.string_view()]
        chunks = parquet.iter_batches(_rows_per_batch(len(schema)))
        if not parquet.metadata.num_rows:  # it still has names
            chunks = [pa.RecordBatch.from_pylist([], schema)]
        for chunk in chunks:
            for at in views:  # few of Arrow's functions take them
                chunk = chunk.set_column(at, schema.names[at], chunk[at].cast(pa.large_string()))
            yield chunk.select(named)


def is_json_array(source: Source) -> bool:
    with _open_text(source) as file:
        return file.read(4096).lstrip().startswith("[")


def read_json_array(source: Source, flatten: Flatten) -> Iterator[Objects]:
    with _plain_errors(source, ValueError), _open_text(source) as file:
        items = from_json(text := file.read())
    for number, item in enumerate(items, 1):
        if not isinstance(item, dict):
            raise CommandError(f"item {number} is not a JSON object.")
    if text.count("{") > len(items):
        items = map(flatten, items, count(1))
    return map(dict, _cut(enumerate(items, 1), 10_000))


def read_json_lines(source: Source, flatten: Flatten) -> Iterator[Objects]:
    """They stay objects: a table could not tell absent from null."""
    with _open_text(source) as file:
        first = 1
        while lines := file.readlines(BATCH_BYTES):
            numbered = enumerate(lines, first)
            objects = {n: _json_line(line, n) for n, line in numbered if not line.isspace()}
            is_flat = "".join(lines).count("{") == len(objects)
            yield objects if is_flat else {n: flatten(row, n) for n, row in objects.items()}
            first += len(lines)


class Arff:
    """`types` has each attribute's type, or the list of its values."""

    def __init__(self, source: Source) -> None:
        import arff

        self._source, self._line = source, 0
        self.date_formats: dict[str, str] = {}  # for `strptime`, where a date is not ISO already
        first_row = next((line for line in self._lines() if line[:1] not in "@%"), "")
        self._is_sparse = first_row.startswith("{")
        with self._placed_errors():
            layout = arff.LOD_GEN if self._is_sparse else arff.DENSE_GEN
            found = arff.load(self._lines(), return_type=layout)
        self.types: dict[str, str | list[str]] = dict(found["attributes"])
        self._rows = found["data"]

    def read(self) -> Iterator[Objects]:
        """A sparse row leaves out each number that is 0, and each list's first value."""
        names = list(self.types)
        firsts = {name: kind[0] for name, kind in self.types.items() if isinstance(kind, list)}
        if self._is_sparse:
            rows = (firsts | {names[at]: row[at] for at in row} for row in self._rows)
        else:
            rows = (dict(zip(names, row, strict=True)) for row in self._rows)
        with self._placed_errors():
            yield from map(dict, _cut(enumerate(rows, 1), _rows_per_batch(len(names))))

    def _lines(self) -> Iterator[str]:
        with _open_text(self._source) as file:
            for self._line, line in enumerate(map(str.strip, file), 1):
                if "%" in line:  # the library knows only comments that fill a line
                    line = _ARFF_COMMENT.sub(r"\1", line).rstrip()
                if line.startswith("@"):  # nor does it know a tab after a keyword
                    yield self._declaration(line.replace("\t", " "))
                else:
                    yield line.removesuffix(",")  # MOA ends each row with one

    def _declaration(self, line: str) -> str:
        """Hide from the library a date, and the range that may follow a numeric type."""
        if (found := _ARFF_ATTRIBUTE.fullmatch(line)) is None:
            return line
        name, kind, rest = found.groups()
        if kind.lower() != "date":
            return f"@attribute {name} {kind}"
        pattern = rest[1:-1].replace("\\", "") if rest[:1] in "'\"" else rest
        if "y" in pattern and not pattern.startswith("yyyy-MM-dd"):
            self.date_formats[name.strip("'\"")] = _strptime_format(pattern)
        return f"@attribute {name} string"

    @contextmanager
    def _placed_errors(self) -> Iterator[None]:
        import arff

        try:
            yield
        except (arff.ArffException, ValueError) as error:
            cause = getattr(error, "message", f"{error}, at line %d").replace("%d", str(self._line))
            raise CommandError(f"cannot read {self._source.path}: {cause}") from None


def estimate_rows(source: Source) -> int | None:
    """The length for a progress bar. What is wrong with a file is for its reader to say."""
    with suppress(CommandError), _plain_errors(source), source.open() as file:
        if source.kind == "parquet":
            from pyarrow.parquet import ParquetFile

            return int(ParquetFile(file).metadata.num_rows)
        if source.kind != "xlsx" and not (source.kind == "jsonl" and is_json_array(source)):
            return sum(block.count(b"\n") for block in iter(lambda: file.read(BATCH_BYTES), b""))
    return None


def _strptime_format(java_pattern: str) -> str:
    def translate(part: re.Match[str]) -> str:
        quoted, letter = part.groups()
        return quoted or _STRPTIME.get(part[0]) or _STRPTIME.get(letter, part[0])

    return re.sub(r"'([^']+)'|([A-Za-z])\2*", translate, java_pattern)


def _is_no_data(text: str, header: Header) -> bool:
    comments = ("# " if header.has_hashes else "#", "```")
    return text.startswith(comments) or not text.replace(header.layout, "").strip()


def _wrong_width(number: int, n_cells: int, text: str, header: Header) -> CommandError:
    advice = "Look for a missing or extra separator, or an unclosed quote."
    if all(len(row.cells) == len(header.cells) + 1 for row in header.below):
        advice = (
            f"If the rows begin with names, as R writes them, put a {header.layout!r} before the "
            "header. If the extra cell comes from a decimal comma, quote the numbers."
        )
    return CommandError(
        f"row {number} has {counted(n_cells, 'cell')}, but the header has {len(header.cells)}. "
        f"It begins {text[:60]!r}. {advice}"
    )


def _cell_text(value: Any) -> str:
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    if hasattr(value, "total_seconds"):
        return _cell_text(value.total_seconds())
    return str(value).strip()


def _as_batches(rows: Iterable[Sequence[str]], width: int) -> Iterator[pa.RecordBatch]:
    for chunk in _cut(rows, _rows_per_batch(width)):
        columns = [pa.array(cells, pa.string()) for cells in zip(*chunk, strict=True)]
        yield pa.record_batch(columns, names=_positions(width))


def _positions(width: int) -> list[str]:
    return [str(position) for position in range(width)]


def _rows_per_batch(width: int) -> int:
    return max(100, BATCH_CELLS // (1 + width))


def _cut(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    rest = iter(items)
    for first in rest:
        yield list(chain([first], islice(rest, size - 1)))


def _json_line(line: str, number: int) -> dict[str, Any]:
    try:
        value = from_json(line)  # takes the NaN and Infinity that Python writes
    except ValueError as error:
        cause = re.sub(r" at line \d+", " at", str(error))
        raise CommandError(f"line {number} is not JSON ({cause}). {_ONE_ON_EACH_LINE}") from None
    if not isinstance(value, dict):
        raise CommandError(f"line {number} is not a JSON object. {_ONE_ON_EACH_LINE}")
    return value


@contextmanager
def _open_text(source: Source) -> Iterator[io.TextIOWrapper]:
    encoding = "utf-8-sig" if source.encoding == "utf-8" else source.encoding  # drops a BOM
    with _plain_errors(source), io.TextIOWrapper(source.open(), encoding, newline="") as file:
        yield file


@contextmanager
def _plain_errors(source: Source, *others: type[Exception]) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, EOFError, zlib.error, UnicodeError, *others) as error:
        cause = str(error)
        if isinstance(error, UnicodeError) or "invalid UTF8" in cause:
            cause = (
                f"it is not {source.encoding} text. Name its encoding, as in --encoding cp1252 or "
                "--encoding utf-16, or save it as UTF-8."
            )
        elif "straddl" in cause:
            cause = f"a quote is unclosed, or a row is longer than {BATCH_BYTES >> 20} MiB."
        raise CommandError(f"cannot read {source.path}: {cause}") from None
