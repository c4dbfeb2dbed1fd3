"""Point out what was read as written, but was probably meant otherwise."""

import re
from collections.abc import Iterable
from itertools import islice
from typing import Any
from unicodedata import normalize

import pyarrow as pa
import pyarrow.compute as pc

from yails_service.cli.reading.batches import as_list
from yails_service.cli.reading.cells import SIGNS, Values, is_number

SAMPLE = 200  # distinct values of a column, in each batch

# Text that its writer probably meant as a quantity: (5), USD 5, kr 5, $5K, 5 kg, 5kg, 5円, 5-.
_DIGITS = r"-?\d[\d.,]*(['\u2019\s]\d{3}[\d.,]*)*"
_UNIT = "[km]?g|lbs?|oz|[kcm]m|mi|ft|[mc][lL]|[kKMGT]B|ms|min|kWh?"  # but not 1st, 2D or 12a
_QUANTITY = re.compile(
    rf"(\( ?|([A-Z]{{3}}|kr\.?|R[ps]\.?)\s|[{SIGNS}]){_DIGITS}[)kKMB]?"
    rf"|{_DIGITS}(\s[^\W\d]{{1,4}}\.?|{_UNIT}|[-円元원])"
)
# Or as a date: 01/02/2024, 2024.02.01, 2024年2月1日, 1 Feb 2024, 2024-02, 3:45 PM.
_DATE = re.compile(
    r"(\d{1,2}([/.-]) ?\w+\2 ?\d{2}(\d\d)?|\d{4}([/.-]) ?(\d\d?|[^\W\d]{3})\4 ?\d\d?\.?)([ T].*)?"
    r"|\d{4}[年년].*|.*\d,? (\w{3,9} )?\d{4}|(19|20)\d\d-(0\d|1[0-2])|\d:\d\d.*"
)
# About a word's worth of Thai, Lao, Burmese, Khmer, Japanese or Chinese, or the space after a word.
_WORD = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]{2}| ")
_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id([\W_].*)?|code|key|no|nbr|sku|zip|zipcode|postcode)$"
    r"|(account|card|client|customer|item|merchant|order|product|store|user)[\W_]?(id|num|number)$)"
    r"|[a-z]I[Dd]$"
)
_ISO = re.compile(r"^(\d{4}[-/]\d\d?[-/]\d|\d\d:\d\d)")
_NUMBER_TYPES = (pa.float64(), pa.int64())
_DATE_NAME = re.compile(r"(^|[\W_])(date|day)($|[\W_])", re.IGNORECASE)


def first_columns(objects: list[dict[str, Any]]) -> dict[str, list[Any]]:
    columns: dict[str, list[Any]] = {}
    for row in objects[:SAMPLE]:
        for name, value in row.items():
            columns.setdefault(name, []).append(value)
    return columns


def sample(column: Values) -> list[Any]:
    """Return a column's first values, and some distinct texts from anywhere that are no dates."""
    if isinstance(column, list):
        first = [value for value in column[:50] if not isinstance(value, list | dict)]
        texts = dict.fromkeys(value for value in column if type(value) is str)
        others = list(islice((text for text in texts if not _ISO.match(text)), SAMPLE))
    elif pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
        first, distinct = column[:1].to_pylist(), column.unique()
        is_date = pc.match_substring_regex(distinct, _ISO.pattern)
        others = distinct.filter(pc.invert(is_date))[:SAMPLE].to_pylist()
    else:
        first, others = column[:4].to_pylist() if column.type in _NUMBER_TYPES else [], []
    return [value for value in dict.fromkeys([*first, *others]) if value is not None]


def on_values(name: str, column: Values) -> str | None:
    """Say what is odd about a column that is not declared to be anything."""
    values = sample(column)
    texts = [value for value in values if isinstance(value, str) and not _ISO.match(value)]
    numbers = [value for value in values if type(value) in (int, float)]
    if not texts:
        is_serial = numbers and all(35_000 < number < 55_000 for number in numbers)
        if is_serial and _DATE_NAME.search(name):
            return (
                f"is read as plain numbers, though {numbers[0]:g} looks like a spreadsheet's "
                "serial number. Format the cells as dates"
            )
        return None
    example = repr(texts[0][:40])
    if is_number(texts[0]):
        return f"holds the text {example}, which is not stored as a number"
    if len(texts) < sum(not isinstance(value, bool) for value in values):
        return f"holds {'numbers' if numbers else 'dates'}, and text such as {example}: a category"
    n_wordy = sum(len(_WORD.findall(text[:100])) >= 3 for text in texts)
    if len(texts) >= SAMPLE / 4 and 2 * n_wordy > len(texts):
        return (
            "looks like free text, but each value is read as one category. "
            f"To learn from its words, pass --text {_quoted(name)}"
        )
    if _DATE.fullmatch(texts[0][:40]):
        return (
            f"is read as categories: {example} is no ISO date. "
            "Name its form, as in --date-format %d/%m/%Y or --date-format %Y.%m.%d"
        )
    if _QUANTITY.fullmatch(texts[0][:40]):
        return f"is read as categories: {example} is no plain number"
    return on_spellings(texts) if len(texts) < SAMPLE else None


def on_ids(name: str, column: Values) -> str | None:
    """Find whole numbers that name things, on which a threshold would mean nothing."""
    may_be_numbers = isinstance(column, list) or not pa.types.is_temporal(column.type)
    if not (may_be_numbers and _ID_NAME.search(name)):
        return None
    ids = [value for value in as_list(column[:5000]) if value is not None]
    if not all(type(id) in (int, float) and id % 1 == 0 for id in ids) or len(set(ids)) < 3:
        return None
    if len(set(ids)) < len(ids):
        advice = f"To read them as categories, pass --nominal {_quoted(name)}"
    else:
        advice = f"Pass --ignore {_quoted(name)} if each row has its own, or else --nominal"
    return f"seems to hold ids, but they are read as amounts. {advice}"


def on_signs(signs: set[str]) -> str | None:
    """An amount may well lack its currency, but 12 beside 12% is a hundred times as much."""
    if len(signs - {""}) > 1:
        return f"mixes amounts in {' and '.join(sorted(signs - {''}))}, which are not converted"
    return "mixes percentages with plain numbers: 12% is 0.12" if signs == {"%", ""} else None


def on_spellings(values: Iterable[Any]) -> str | None:
    """Find two categories that differ only in letter case, width, spaces or a final period."""
    seen: dict[str, str] = {}
    for text in values:
        if isinstance(text, str):
            bare = normalize("NFKC", text).casefold().strip().removesuffix(".")
            if len(bare) > 1 and seen.setdefault(bare, text) != text:
                return f"holds both {seen[bare][:40]!a} and {text[:40]!a}, which are kept apart"
    return None


def _quoted(name: str) -> str:
    return name if re.fullmatch(r"[\w.-]+", name) else repr(name)
