"""The features and categories that a model knows, and the encoding of a dict as a row of cells."""

from __future__ import annotations

import operator
import struct
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from yails_stream.data import cells
from yails_stream.data.decimals import shortest_decimal
from yails_stream.data.values import (
    COUNT,
    MOMENT,
    NUMBER,
    UNITS,
    Category,
    Features,
    Value,
    as_category,
    as_number,
    check_date,
    check_features,
    is_number,
    unit_of,
)

Readers = Mapping[type, Callable[[Any], float]]
FLAGS = (0, 1)  # on a feature that has held no number, these are its False and True


def _read_float(number: float) -> float:
    return number if number == number else cells.UNKNOWN  # a NaN's spare bits mean nothing


_WHOLE_TYPES = (int, np.int64, np.int32)
_UNKNOWN_READER: Readers = {type(None): {None: cells.UNKNOWN}.__getitem__}
_NUMBER_READERS: Readers = {
    **dict.fromkeys(_WHOLE_TYPES, float),
    **dict.fromkeys((float, np.float64), _read_float),
    np.float32: lambda number: _read_float(shortest_decimal(number)),
    **_UNKNOWN_READER,
}


@dataclass(frozen=True, slots=True)
class _Plan:
    """How to encode rows, worked out once for the present features."""

    numeric_width: int  # -1 unless a full row is only numbers, which are packed as they come
    pick: Callable[[Features], Any]
    pack: Callable[..., bytes]
    blank: list[float]
    readers: dict[Any, tuple[int, Readers]]


class Vocabulary:
    """Feature names in column order, the unit of those that have held numbers, and categories."""

    def __init__(self, nominal: Iterable[Any] | None = None) -> None:
        self.nominal = frozenset(nominal or ())  # as declared, and those in `inferred`
        # Features that a frame's types or an old model showed to be nominal. The categories of an
        # ordered one are listed with their ranks, which are its cells.
        self.inferred: dict[Any, dict[Category, float]] = {}
        self.names: list[Any] = []
        self.columns: dict[Any, int] = {}
        self.units: list[str | None] = []
        self.categories: dict[int, Category] = {}
        self._cells: dict[Category, float] = {}  # so True and 1 share a cell, as False and 0 do
        self._booleans: set[Any] = set()  # the features that spell those as True and False
        self._plan: _Plan | None = None

    def add(self, name: Any, unit: str | None = None) -> None:
        self.columns[name] = len(self.names)
        self.names.append(name)
        self.units.append(unit)
        self._plan = None

    def remove(self, column: int) -> None:
        """Forget a feature. The last column takes its place."""
        self.columns[self.names[-1]] = column
        del self.columns[self.names[column]]
        self.names[column], self.units[column] = self.names[-1], self.units[-1]
        del self.names[-1], self.units[-1]
        self._plan = None

    def drop_inferred(self, name: Any) -> None:
        """Undo `infer_nominal`. A feature that was declared nominal is not among those."""
        if self.inferred.pop(name, None) is not None:
            self.nominal -= {name}
            self._plan = None

    def awaits_number(self, column: int) -> bool:
        return self.units[column] is None and self.names[column] not in self.nominal

    def infer_nominal(self, name: Any, order: Iterable[Category] = ()) -> None:
        """Read a feature's values as categories from now on, unless it is read otherwise already.

        An order is taken only for a new feature, as it changes the cells of its categories.
        """
        ranks = {category: float(rank) for rank, category in enumerate(order)}
        column = self.columns.get(name)
        if name in self.nominal or (column is not None and (ranks or self.units[column])):
            return
        self.inferred[name] = ranks
        self.nominal |= {name}
        self._plan = None

    def keep_dates_as_text(self, column: int, held: Iterable[Category]) -> None:
        """A stored model whose categories are dates' texts goes on reading them as categories."""
        if any(map(unit_of, held)):
            self.infer_nominal(self.names[column])

    def ranked_between(
        self, column: int, lower: float | None, upper: float | None
    ) -> tuple[Category, ...]:
        """Return the categories that an interval means on an ordered feature; none on any other."""
        return tuple(
            category
            for category, rank in self.inferred.get(self.names[column], {}).items()
            if (lower is None or rank > lower) and (upper is None or rank <= upper)
        )

    def check(self, values: Mapping[Any, Value]) -> None:
        """Raise an `InputError` for a plain value that its feature would misread."""
        for name, value in values.items():
            column = self.columns.get(name)
            if column is not None and self.units[column] == MOMENT:
                check_date(name, value)

    def observe(self, column: int, value: Value) -> bool:
        """Note a value that is being learned. Return whether it is its feature's first number."""
        if not self.awaits_number(column) or (unit := unit_of(value)) is None:
            return False
        self.units[column] = unit
        self._plan = None
        return True

    def cell(self, column: int, value: Value, *, remember: bool = False) -> float:
        """Encode a plain value. A category that a model learns must be remembered, to print it."""
        if value is None:
            return cells.UNKNOWN
        is_quantity = is_number(value) and value not in FLAGS
        if self.units[column] or (is_quantity and self.awaits_number(column)):
            number = as_number(value)
            if number is not None:
                return number
        category = as_category(value)
        ranks = self.inferred.get(self.names[column])
        if ranks and category in ranks:
            return ranks[category]
        if remember and isinstance(category, bool):
            self._booleans.add(self.names[column])
        known = self._cells.get(category)
        if known is not None:
            return known
        return self.remember(category) if remember else cells.to_cell(cells.category_code(category))

    def category(self, column: int, code: int) -> Category:
        """Return a remembered category, as this feature spells it."""
        category = self.categories[code]
        if category not in FLAGS:
            return category
        return bool(category) if self.names[column] in self._booleans else int(category)

    def blank_row(self) -> list[float]:
        """Return the cells of a row that has no key."""
        return [0.0 if unit == COUNT else cells.ABSENT for unit in self.units]

    def encode(self, x: Features) -> bytes:
        """Encode a query, leaving out the features that have no column."""
        row = self.encode_familiar(x)
        if row is not None:
            return row
        values = check_features(x)
        self.check(values)
        return self.encode_plain(values)

    def encode_plain(self, values: Mapping[Any, Value], *, remember: bool = False) -> bytes:
        row = self.blank_row()
        for name, value in values.items():
            column = self.columns.get(name)
            if column is not None:
                row[column] = self.cell(column, value, remember=remember)
        return struct.pack(f"{len(row)}d", *row)

    def encode_familiar(self, x: Features) -> bytes | None:
        """Quickly encode a row that holds nothing new. Return None for any other."""
        if type(x) is not dict:
            return None
        plan = self._plan or self._make_plan()
        if len(x) == plan.numeric_width:
            try:
                numbers = plan.pick(x)
                total = sum(numbers, 0.0)  # a float unless one is NumPy's, and NaN if one is
                if type(total) is float and total == total:
                    return plan.pack(*numbers)
            except (KeyError, TypeError, ValueError, OverflowError, struct.error):
                pass
        row, readers = plan.blank.copy(), plan.readers
        try:
            for name, value in x.items():
                column, read = readers[name]
                row[column] = read[type(value)](value)
        except (KeyError, OverflowError):
            return None
        return plan.pack(*row)

    def to_json(self, codes: Iterable[int]) -> dict[str, Any]:
        """Describe the features, and the categories with these codes."""
        categories = [self.categories[code] for code in sorted(codes)]
        saved = {"names": list(self.names), "units": list(self.units), "categories": categories}
        inferred = [[name, list(ranks)] for name, ranks in self.inferred.items()]
        return saved | {"inferred": inferred} if inferred else saved

    @classmethod
    def from_json(cls, saved: Mapping[str, Any], nominal: Iterable[Any] | None) -> Vocabulary:
        vocabulary = cls()
        for name, order in dict(saved).get("inferred", ()):
            vocabulary.infer_nominal(name, order)
        vocabulary.nominal |= frozenset(nominal or ())
        for name, unit in zip(saved["names"], saved["units"], strict=True):
            if name in vocabulary.columns or unit not in (None, COUNT, *UNITS):
                raise ValueError(f"feature {name!r} is repeated or has no valid unit")
            vocabulary.add(name, unit)
        for category in saved["categories"]:
            vocabulary.remember(category)
        return vocabulary

    def remember(self, category: Category) -> float:
        code = cells.category_code(category)
        self.categories[code] = category
        cell = cells.to_cell(code)
        if type(category) is not str or not unit_of(category):  # it is a date on other features
            self._cells[category] = cell
        return cell

    def _make_plan(self) -> _Plan:
        width = len(self.names)
        all_numeric = width > 1 and all(unit in (NUMBER, COUNT) for unit in self.units)
        self._plan = _Plan(
            numeric_width=width if all_numeric else -1,
            pick=operator.itemgetter(*self.names or [None]),
            pack=struct.Struct(f"{width}d").pack,
            blank=self.blank_row(),
            readers={
                name: (column, self._readers(column)) for name, column in self.columns.items()
            },
        )
        return self._plan

    def _readers(self, column: int) -> Readers:
        """For each type of value, the call that encodes it or raises KeyError."""
        if self.units[column]:
            return _UNKNOWN_READER if self.units[column] == MOMENT else _NUMBER_READERS
        if ranks := self.inferred.get(self.names[column]):
            return {str: ranks.__getitem__, **_UNKNOWN_READER}
        kinds: tuple[type, ...] = (str, np.str_, bool, np.bool_)
        if self.names[column] in self.nominal:
            kinds += (*_WHOLE_TYPES, float, np.float64)
        return {**dict.fromkeys(kinds, self._cells.__getitem__), **_UNKNOWN_READER}
