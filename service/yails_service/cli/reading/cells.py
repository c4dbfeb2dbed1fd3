"""Read the numbers and booleans that text cells spell, so that a cell equals its JSON twin.

A cell is read by itself, not by the type of its column. So a column may change type at any row.
Any other cell stays text, and the library says what it means: a date, for one.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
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
    if thousands == ",":
        whole += "|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"  # lakhs and crores
    return re.compile(rf"[-+\u2212]?(?:(?:{whole})(?:[{mark}][0-9]*)?|[{mark}][0-9]+){_EXPONENT}")


_NUMBER = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
_TO_PYTHON = {
    mark: str.maketrans({mark: ".", "\u2212": "-"} | dict.fromkeys(other + _GAP[1:-1], ""))
    for mark, other in (".,", ",.")
}
SIGNS = "$\u00a2-\u00a5\u0e3f\u20a0-\u20c0\uffe5%"  # of money and percentages, as a regex's set
_SIGN = rf"(?:[A-Z]{{1,2}}\$|[{SIGNS}])"
_SIGNED = re.compile(rf"([-+\u2212(]?)\s*{_SIGN}\s*(.+)|(.+?)\s*{_SIGN}(\)?)")
_THOUSANDS_OF_MONEY = re.compile(r"[-(]?[$£¥₹] *\(?[1-9]\d{0,2},\d{3}\)?")
_INFINITY = re.compile("[-+]?inf(?:inity)?", re.IGNORECASE)
_BOOLEANS = {"true": True, "false": False}
# For Arrow: a cell that does not match is surely no number or boolean, so ids never reach Python.
_MAYBE_NO_TEXT = (
    r"(?i)^([-+\x{2212}]?([\d.,'\x{2019}\pZ]+(e[-+]?\d+)?|inf(inity)?)|true|false)$"
    f"|^.{{0,3}}[{SIGNS}]|[{SIGNS}]\\)?$"
)


class CellReader:
    """Reads the text cells of one file."""

    def __init__(self, source: Source) -> None:
        self._unknown = source.unknown_marks
        self._known_texts, self._verbatim = source.known_texts, source.verbatim
        self._mark = "." if source.kind == "xlsx" else source.decimal
        self._date_format = source.date_format
        self.signs: dict[str, set[str]] = {}  # that each column's numbers have; "" is for none
        self.notes: dict[str, str] = {}  # by column

    def clean(self, cells: pa.Array, known: frozenset[str] = frozenset()) -> pa.Array:
        """Trimmed text with accents in one form, and null for the marks of an unknown value."""
        cells = pc.utf8_trim_whitespace(cells)
        if pc.string_is_ascii(cells).false_count:
            coded = cells.dictionary_encode()
            texts = coded.dictionary.to_pylist()
            composed = [text if text in known else normalize("NFC", text) for text in texts]
            cells = pa.array(composed, pa.string()).take(coded.indices)
        unknown = pc.is_in(cells, pa.array(self._unknown - known, pa.string()))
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
        if name in self._verbatim:
            return self.clean(cells, known)
        if not nominal and self._holds_dates_of_digits(cells):
            return respell_dates(self.clean(cells, known), self._date_format)
        if not nominal and self._mark != "," and (numbers := _as_numbers(cells)) is not None:
            return numbers
        cells = self.clean(cells, known)
        if not nominal and (numbers := self._as_marked_numbers(cells)) is not None:
            return numbers

        encoded = cells.dictionary_encode()
        to_read = pc.match_substring_regex(encoded.dictionary, _MAYBE_NO_TEXT)
        if not to_read.true_count and self._date_format is None:
            return cells
        read = read_code if nominal else self._value
        values = [text if text in known else read(text) for text in encoded.dictionary.to_pylist()]
        amounts = encoded.dictionary.filter(
            [type(value) is float and value != 0 for value in values]
        )
        signs = pc.replace_substring_regex(amounts, f"[^{SIGNS}]+", "").unique()
        self.signs[name] = self.signs.get(name, set()).union(signs.to_pylist())
        if self._mark == "," and (
            money := next(filter(_THOUSANDS_OF_MONEY.fullmatch, amounts.to_pylist()), None)
        ):
            self.notes[name] = f"holds {money!r}, whose comma is read as the file's decimal mark"
        if len(set(map(type, values))) == 1:
            return pa.array(values).take(encoded.indices)
        return [None if index is None else values[index] for index in encoded.indices.to_pylist()]

    def _holds_dates_of_digits(self, cells: pa.Array) -> bool:
        """Under the format %Y%m%d, only its column tells the date 20240105 from an amount."""
        if (form := self._date_format) is None:
            return False
        first = self.clean(cells[:1000]).drop_null()[:50].to_pylist()
        dates = (text for text in first if is_number(text) and respell_date(text, form) != text)
        n_exact = sum(datetime.strptime(text, form).strftime(form) == text for text in dates)
        return 2 * n_exact > len(first)

    def _as_marked_numbers(self, cells: pa.Array) -> pa.Array | None:
        if self._mark != ",":
            return _as_numbers(cells)
        return None if holds(cells, b".") else _as_numbers(pc.replace_substring(cells, ",", "."))

    def _value(self, text: str) -> float | bool | str:
        if (number := read_number(text, self._mark)) is not None:
            return number
        if _INFINITY.fullmatch(text):
            return float(text)
        return _BOOLEANS.get(text.lower(), respell_date(text, self._date_format))


def read_number(text: str, mark: str | None) -> float | None:
    usual, other = ",." if mark == "," else ".,"
    digits = _without_sign(text)
    for each in (usual, other) if digits.count(other) == 1 else (usual,):
        if _NUMBER[each].fullmatch(digits):
            return float(digits.translate(_TO_PYTHON[each]))
    return None


def is_number(text: str) -> bool:
    return read_number(text, ".") is not None


def _without_sign(text: str) -> str:
    """Spell money or a percentage as the number that a spreadsheet holds: 12% is 0.12."""
    if (found := _SIGNED.fullmatch(text)) is None:
        return text
    digits = "".join(found.groups(""))
    if digits == "-":  # as accountants write zero, and a loss in brackets
        return "0"
    if digits[0] == "(" and digits[-1] == ")":
        digits = f"-{digits[1:-1].strip()}"
    return f"{digits}e-2" if "%" in text else digits


def respell_date(text: str, date_format: str | None) -> str:
    """Respell a date in the user's own format as the library reads it."""
    if date_format is not None:
        with suppress(ValueError, OverflowError):
            return datetime.strptime(text, date_format).isoformat()
    return text


def respell_dates(cells: pa.Array, date_format: str | None) -> pa.Array:
    coded = cells.dictionary_encode()
    texts = [text and respell_date(text, date_format) for text in coded.dictionary.to_pylist()]
    return pa.array(texts, pa.string()).take(coded.indices)


def read_code(text: str) -> int | float | bool | str:
    """A nominal cell is a number only if that loses nothing: "007" stays text."""
    if re.fullmatch("0|-?[1-9][0-9]{0,17}", text):
        return int(text)
    if re.fullmatch(r"-?[0-9]+\.[0-9]+", text) and repr(float(text)) == text:
        return float(text)
    return _BOOLEANS.get(text.lower(), text)


def read_label(text: str, classes: Sequence[Any]) -> Any:
    """Text cannot tell 1 from "1", so it means whichever of the two is a class."""
    if text in classes or (code := read_code(text)) not in classes:
        return text
    label = classes[classes.index(code)]
    return label if isinstance(label, bool) == isinstance(code, bool) else text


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
        if _marks(text)
    )
    if (example := next(with_comma, None)) is None:
        return None
    name, number = example
    texts = [number, *(text for cells in columns.values() for text in _sample(cells))]
    # Whoever writes these before an amount marks decimals with a point.
    lead = decimal_point_lead(texts) or any(
        re.match(r"[-(]?[$£¥₹] *\(?\d+,", text) for text in texts
    )
    if lead == 0:
        raise CommandError(
            f"in {number!r} (column {name!r}) the comma could mark decimals or thousands. "
            "Name the decimal mark: --decimal ',' or --decimal '.'"
        )
    return "." if lead > 0 else ","


def decimal_point_lead(texts: Iterable[str]) -> int:
    """How many more texts are numbers only with a decimal point than only with a decimal comma."""
    return sum(("." in marks) - ("," in marks) for marks in map(_marks, texts))


def with_decimal_point(text: str) -> str:
    """Respell a number with decimal commas, if it would otherwise be misread: 1.234 or 1,234."""
    is_misread = read_number(text, ",") not in (None, read_number(text, "."))
    return text.replace(".", "").replace(",", ".") if is_misread else text


def _marks(text: str) -> list[str]:
    """The decimal marks with which a text is a number."""
    digits = _without_sign(text)
    return [mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(digits)]


def _sample(cells: pa.Array) -> list[str]:
    return [text.strip() for text in cells.unique()[:1000].to_pylist()]
