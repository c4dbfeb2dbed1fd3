"""Read the numbers and booleans that text cells spell, so that a cell equals its JSON twin.

A cell is read by itself, not by the type of its column. So a column may change type at any row.
Any other cell stays text, and the library says what it means: a date, for one.
"""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any, TypeAlias
from unicodedata import normalize

import pyarrow as pa
import pyarrow.compute as pc

from yails_service.cli.errors import CommandError
from yails_service.cli.reading.roles import Roles
from yails_service.cli.reading.source import DecimalMark, Source

Values: TypeAlias = pa.Array | list[Any]  # a list where the values are of several kinds

_EXPONENT = r"(?:[eE][-+]?[0-9]+)?"
_GAP = "[ '\u2019\u00a0\u202f]"  # what may stand between thousands whatever the decimal mark


def _number_pattern(mark: str, thousands: str) -> re.Pattern[str]:
    whole = rf"[0-9]+|[1-9][0-9]{{0,2}}(?:(?:[{thousands}]|{_GAP})[0-9]{{3}})+"
    return re.compile(rf"[-+\u2212]?(?:(?:{whole})(?:[{mark}][0-9]*)?|[{mark}][0-9]+){_EXPONENT}")


_NUMBER = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
_TO_PYTHON = {
    mark: str.maketrans({mark: ".", "\u2212": "-"} | dict.fromkeys(other + _GAP[1:-1], ""))
    for mark, other in (".,", ",.")
}
_INFINITY = re.compile("[-+]?inf(?:inity)?", re.IGNORECASE)
_BOOLEANS = {"true": True, "false": False}
# For Arrow: a cell that does not match is surely no number or boolean, so ids never reach Python.
_MAYBE_NO_TEXT = r"(?i)^([-+\x{2212}]?([\d.,'\x{2019}\pZ]+(e[-+]?\d+)?|inf(inity)?)|true|false)$"


class CellReader:
    """Reads the text cells of one file."""

    def __init__(self, source: Source) -> None:
        self._unknown = source.unknown_marks
        self._known_texts = source.known_texts
        self._mark = "." if source.kind == "xlsx" else source.decimal
        self._date_format = source.date_format
        self._own_marks = bool(source.unknown)  # such as -999, which must not pass for a number

    @property
    def _plain_numbers(self) -> bool:
        return self._mark != "," and not self._own_marks

    def clean(self, cells: pa.Array, spared: frozenset[str] = frozenset()) -> pa.Array:
        """Trimmed text with accents in one form, and null for the marks of an unknown value."""
        cells = pc.utf8_trim_whitespace(cells)
        if pc.string_is_ascii(cells).false_count:
            coded = cells.dictionary_encode()
            texts = coded.dictionary.to_pylist()
            composed = [text if text in spared else normalize("NFC", text) for text in texts]
            cells = pa.array(composed, pa.string()).take(coded.indices)
        unknown = pc.is_in(cells, pa.array(self._unknown - spared, pa.string()))
        return pc.if_else(unknown, None, cells) if unknown.true_count else cells

    def read(self, columns: Mapping[str, pa.Array], roles: Roles) -> dict[str, Values]:
        if self._mark is None:
            no_amounts = {*roles.nominal, *roles.text}
            self._mark = _decimal_mark({n: c for n, c in columns.items() if n not in no_amounts})
        return {
            name: self.clean(cells)
            if name in roles.text
            else self.column(name, cells, nominal=name in roles.nominal)
            for name, cells in columns.items()
        }

    def column(self, name: str, cells: pa.Array, *, nominal: bool = False) -> Values:
        known = self._known_texts.get(name, frozenset())
        read = read_code if nominal else self._value
        if any(is_number(text) and read(text) != text for text in known):  # learned as "7", not 7
            return self.clean(cells, spared=known)
        if not nominal and self._plain_numbers and (numbers := _as_numbers(cells)) is not None:
            return numbers
        cells = self.clean(cells, spared=known)
        if not nominal and (numbers := self._as_marked_numbers(cells)) is not None:
            return numbers

        encoded = cells.dictionary_encode()
        to_read = pc.match_substring_regex(encoded.dictionary, _MAYBE_NO_TEXT)
        if not to_read.true_count and self._date_format is None:
            return cells
        values = [text if text in known else read(text) for text in encoded.dictionary.to_pylist()]
        if len(set(map(type, values))) == 1:
            return pa.array(values).take(encoded.indices)
        return [None if index is None else values[index] for index in encoded.indices.to_pylist()]

    def date(self, text: str) -> str:
        """Respell a date in the user's own format as the library reads it."""
        if self._date_format is not None:
            with suppress(ValueError, OverflowError):
                return datetime.strptime(text, self._date_format).isoformat()
        return text

    def _as_marked_numbers(self, cells: pa.Array) -> pa.Array | None:
        if self._mark != ",":
            return _as_numbers(cells)
        return None if holds(cells, b".") else _as_numbers(pc.replace_substring(cells, ",", "."))

    def _value(self, text: str) -> float | bool | str:
        usual, other = ",." if self._mark == "," else ".,"
        for mark in (usual, other) if text.count(other) == 1 else (usual,):
            if _NUMBER[mark].fullmatch(text):
                return float(text.translate(_TO_PYTHON[mark]))
        if _INFINITY.fullmatch(text):
            return float(text)
        return _BOOLEANS.get(text.lower(), self.date(text))


def is_number(text: str) -> bool:
    return _NUMBER["."].fullmatch(text) is not None


def read_code(text: str) -> int | float | bool | str:
    """A nominal cell is a number only if that loses nothing: "007" stays text."""
    if re.fullmatch("0|-?[1-9][0-9]{0,17}", text):
        return int(text)
    if re.fullmatch(r"-?[0-9]+\.[0-9]+", text) and repr(float(text)) == text:
        return float(text)
    return _BOOLEANS.get(text.lower(), text)


def _as_numbers(cells: pa.Array) -> pa.Array | None:
    try:
        cells[:32].cast(pa.float64())  # a cast is slow to fail, so text gives up early
        return cells.cast(pa.float64())
    except pa.ArrowInvalid:
        return None


def holds(cells: pa.Array, character: bytes) -> bool:
    """Whether any cell may hold the character, from one look at the column's bytes."""
    data = cells.buffers()[2]
    return data is not None and character in data.to_pybytes()


def _decimal_mark(columns: Mapping[str, pa.Array]) -> DecimalMark | None:
    """The mark that most telling numbers use. Nothing is settled until a number has a comma."""
    with_comma = (
        (name, text)
        for name, cells in columns.items()
        if holds(cells, b",")
        for text in _sample(cells.filter(pc.match_substring(cells, ",")))
        if _NUMBER["."].fullmatch(text) or _NUMBER[","].fullmatch(text)
    )
    if (example := next(with_comma, None)) is None:
        return None
    name, number = example
    texts = [number, *(text for cells in columns.values() for text in _sample(cells))]
    lead = sum(bool(_NUMBER["."].fullmatch(t)) - bool(_NUMBER[","].fullmatch(t)) for t in texts)
    if lead == 0:
        raise CommandError(
            f"in {number!r} (column {name!r}) the comma could mark decimals or thousands. "
            "Name the decimal mark: --decimal ',' or --decimal '.'"
        )
    return "." if lead > 0 else ","


def _sample(cells: pa.Array) -> list[str]:
    return [text.strip() for text in cells.unique()[:1000].to_pylist()]
