"""Read a frame, an array or a sparse matrix column by column, and answer in the caller's kind."""

from __future__ import annotations

import copy
import sys
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yails_stream.data import cells
from yails_stream.data.columns import Coded as Coded
from yails_stream.data.columns import Column, in_row, is_from, read_column, to_cells
from yails_stream.data.columns import Indices as Indices
from yails_stream.data.columns import Numbers as Numbers
from yails_stream.data.nested import flat_columns
from yails_stream.data.sparse import Entries, SparseColumns
from yails_stream.data.values import (
    MAX_FEATURES,
    MAX_WEIGHT,
    MOMENT,
    NUMBER,
    Label,
    Value,
    check_label,
    check_name,
    check_weight,
    check_width,
    plain,
)
from yails_stream.data.vocabulary import FLAGS, Vocabulary
from yails_stream.errors import InputError

Frame = Any
Series = Any
NO_LABEL = -1
_CHUNK_CELLS = 1 << 17


class Table:
    """A batch whose every value has been checked: its dense `columns`, and its `sparse` ones.

    It reads a frame of pandas, polars or pyarrow, a dict of columns, or a NumPy array or SciPy
    sparse matrix, whose features are named 0, 1, 2 and so on.
    """

    def __init__(self, X: Frame, nominal: Collection[Any]) -> None:
        self._given = X = _as_frame(X)
        self._by_position = is_from("scipy.sparse", X, "spmatrix", "sparray") or (
            isinstance(X, np.ndarray) and X.dtype.names is None
        )
        self.n_rows = _count_rows(X)
        self.columns: dict[Any, Column] = {}
        if self._by_position and not isinstance(X, np.ndarray):
            self.sparse = self._read_matrix(X, nominal)
        else:
            self.sparse = SparseColumns.from_columns(self.n_rows, self._read_columns(X, nominal))
        if len(self.columns) + len(self.sparse.names) > MAX_FEATURES and self.n_rows:
            widths = np.diff(self.sparse.starts) + len(self.columns)
            in_row(int(widths.argmax()), check_width, int(widths.max()))

    def row(self, row: int) -> dict[Any, Value]:
        """Return the dict that means the same."""
        dense = {name: column.value(row) for name, column in self.columns.items()}
        return dense | self.sparse.row(row)

    def take(self, rows: Indices) -> Table:
        """Return these rows, in this order, to be learned. Check the table itself first."""
        taken = copy.copy(self)
        taken.n_rows, taken.sparse = len(rows), self.sparse.take(rows)
        taken.columns = {name: column.take(rows) for name, column in self.columns.items()}
        return taken

    def check(self, vocabulary: Vocabulary) -> None:
        """Raise an `InputError` if a model with this vocabulary would misread the table."""
        names = vocabulary.names
        if self._by_position and names and not any(type(name) is int for name in names):
            problem = f"have no names, but the model's have, such as {names[0]!r}; pass a frame"
            raise InputError("features", problem)
        for name, values in self.columns.items():
            column = vocabulary.columns.get(name)
            unit = None if column is None else vocabulary.units[column]
            if unit is None and name not in vocabulary.nominal and isinstance(values, Coded):
                unit = next(filter(None, values.units), None)
            if unit == MOMENT:
                values.check_dates(name)

    def declare_kinds(self, vocabulary: Vocabulary) -> None:
        """Before learning: let the vocabulary know which columns are categoricals."""
        for name, column in self.columns.items():
            if isinstance(column, Coded) and column.order is not None:
                vocabulary.infer_nominal(name, column.order)

    def encode(self, vocabulary: Vocabulary, rows: slice, *, remember: bool = False) -> cells.Cells:
        """Return cells by feature and row, in the vocabulary's column order."""
        start, stop, _ = rows.indices(self.n_rows)
        encoded = np.empty((len(vocabulary.names), stop - start))
        for column, (name, blank) in enumerate(
            zip(vocabulary.names, vocabulary.blank_row(), strict=True)
        ):
            found = self.columns.get(name)
            encoded[column] = found.encode(vocabulary, column, rows, remember) if found else blank
        if self.sparse.names:
            places, own, numbers = self.sparse.entries(start, stop)
            known = np.array([vocabulary.columns.get(name, -1) for name in self.sparse.names])
            encoded[known[known >= 0]] = 0.0  # as in the dense table that it stands for
            columns = known[own]
            kept = columns >= 0
            encoded[columns[kept], places[kept]] = numbers[kept]
        for column, own_cells in enumerate(encoded):
            for flag in FLAGS if vocabulary.awaits_number(column) else ():
                own_cells[own_cells == flag] = vocabulary.cell(column, flag)
        return encoded

    def read_labels(self, y: Series, *, optional: bool = False) -> tuple[list[Label], Indices]:
        """Return the classes in order of arrival, and each row's index there or NO_LABEL."""
        self._check_length("label", y)
        coded = read_column("label", y, nominal=True, read=_read_label)
        assert isinstance(coded, Coded)
        known: dict[Label, int] = {}
        indices = np.full(len(coded.values), NO_LABEL)
        for index, value in enumerate(coded.values):
            if value is None and optional:
                continue
            try:
                indices[index] = known.setdefault(check_label(value), len(known))
            except InputError as error:
                raise InputError("label", error.problem, coded.first_row(index)) from None
        return list(known), indices[coded.indices]

    def read_weights(self, w: Series | float | None) -> cells.Cells:
        if w is None or np.isscalar(w):
            return np.full(self.n_rows, check_weight(1.0 if w is None else w))
        self._check_length("weight", w)
        column = read_column("weight", w)
        if isinstance(column, Numbers) and np.all(
            (column.numbers >= 0) & (column.numbers <= MAX_WEIGHT)
        ):
            return np.array(column.numbers)
        rows = range(self.n_rows)
        return np.array([in_row(row, check_weight, column.value(row)) for row in rows], float)

    def check_classes(self, classes: Sequence[Label]) -> None:
        """Raise the `InputError` that `label_series` would, so that nothing is learned first."""
        if self._is_typed():
            _arrow_labels(classes)

    def label_series(self, classes: Sequence[Label], indices: Indices) -> Series:
        """Return one label per row, null for NO_LABEL, with the frame's index."""
        labels = [*classes, None] if not classes or NO_LABEL in indices else list(classes)
        if self._is_typed():
            import pyarrow as pa

            taken = pa.chunked_array([_arrow_labels(labels).take(indices % len(labels))])
            if is_from("polars", self._given, "DataFrame"):
                return sys.modules["polars"].Series("prediction", taken)
            return taken
        if not is_from("pandas", self._given, "DataFrame"):
            return label_array(labels)[indices]
        pandas = sys.modules["pandas"]
        distinct = pandas.Series(labels, dtype=object if _is_mixed(labels) else None).array
        index = self._given.index
        return pandas.Series(distinct.take(indices), index, distinct.dtype, copy=False)

    def probability_frame(self, classes: Sequence[Label], probabilities: cells.Cells) -> Frame:
        """Return one column per class, with the frame's index."""
        if is_from("pandas", self._given, "DataFrame"):
            frame = sys.modules["pandas"].DataFrame
            return frame(probabilities, self._given.index, list(classes), copy=False)
        if not self._is_typed():
            return probabilities
        columns = dict(zip(map(str, classes), probabilities.T, strict=True))
        if len(columns) < len(classes):
            raise InputError("label", "has classes that print alike, so they cannot name columns")
        if is_from("polars", self._given, "DataFrame"):
            return sys.modules["polars"].DataFrame(columns)
        return sys.modules["pyarrow"].table(columns)

    def _is_typed(self) -> bool:
        """Tell whether the answers' column can hold only one type."""
        X = self._given
        return is_from("polars", X, "DataFrame") or is_from("pyarrow", X, "Table", "RecordBatch")

    def _check_length(self, field: Any, values: Series) -> None:
        if len(values) != self.n_rows:
            raise InputError(field, f"has {len(values)} values for {self.n_rows} rows")

    def _read_matrix(self, matrix: Any, nominal: Collection[Any]) -> SparseColumns:
        names = range(matrix.shape[1])
        coded = sorted(name for name in nominal if type(name) is int and name in names)
        if not coded:
            return SparseColumns.from_scipy(names, matrix)
        matrix = matrix.tocsc()
        for name in coded:  # as a code, 0 is a category like any other
            self.columns[name] = read_column(name, matrix[:, [name]].toarray()[:, 0], nominal=True)
        rest = np.setdiff1d(names, coded).tolist()
        return SparseColumns.from_scipy(rest, matrix[:, rest])

    def _read_columns(self, X: Frame, nominal: Collection[Any]) -> dict[Any, Entries]:
        """Fill `columns`, and return the entries of the sparse ones."""
        names = _read_names(X)
        block = _numeric_block(X) if not any(name in nominal for name in names) else None
        # No row may be so wide, so these can only be counts, whose zeros are absent keys.
        is_wide = len(names) > MAX_FEATURES
        entries: dict[Any, Entries] = {}
        named = zip(names, _split(X) if block is None else block.T, strict=True)
        for name, values in flat_columns(named).items() if block is None else named:
            if block is not None:
                column: Column = Numbers(values)
            elif name not in nominal and (stored := _stored_entries(values)):
                entries[name] = stored
                continue
            else:
                self._check_length(name, values)
                column = read_column(name, values, nominal=name in nominal)
            if is_wide and isinstance(column, Numbers) and column.unit == NUMBER:
                rows = np.flatnonzero(column.numbers)
                entries[name] = rows, column.numbers[rows]
            else:
                self.columns[name] = column
        return entries


def chunks(start: int, stop: int, n_features: int) -> list[slice]:
    """Cut a range of rows into pieces whose cells stay in the processor's cache."""
    step = max(1, _CHUNK_CELLS // max(1, n_features))
    return [slice(first, min(first + step, stop)) for first in range(start, stop, step)]


def label_array(labels: Sequence[Label]) -> NDArray[Any]:
    if _is_mixed(labels) or isinstance(labels[0], tuple | str):
        return np.fromiter(labels, object, len(labels))
    return np.array(labels)


def _is_mixed(labels: Sequence[Label]) -> bool:
    """Left to themselves, pandas and NumPy would turn 1 into 1.0 beside a null or a float."""
    return len(set(map(type, labels))) > 1


def _as_frame(X: Any) -> Frame:
    if isinstance(X, list | tuple):  # rows, as scikit-learn takes them
        are_arrays = all(isinstance(row, np.ndarray) for row in X)  # keep their float32s such
        X = np.array([list(row) for row in X] if are_arrays else X, object)
    if isinstance(X, np.ndarray):
        if X.ndim != (1 if X.dtype.names else 2):
            raise InputError("features", f"have the shape {X.shape}; expected rows and columns")
        return np.asarray(X) if isinstance(X, np.matrix) else X
    if isinstance(X, Mapping):
        for name, values in X.items():
            if isinstance(values, Mapping):
                raise InputError(name, "is a dict; expected one value for each row")
            if isinstance(values, str | bytes) or not hasattr(values, "__len__"):
                raise InputError(name, "is one value; a batch needs a column")
        return X
    if (
        is_from("pandas", X, "DataFrame")
        or is_from("polars", X, "DataFrame")
        or is_from("pyarrow", X, "Table", "RecordBatch")
        or is_from("scipy.sparse", X, "spmatrix", "sparray")
    ):
        return X
    raise TypeError(f"expected a data frame, an array or a sparse matrix, not {type(X).__name__}")


def _count_rows(X: Frame) -> int:
    return len(next(iter(X.values()), ())) if isinstance(X, Mapping) else int(X.shape[0])


def _read_names(X: Frame) -> list[Any]:
    if isinstance(X, np.ndarray):
        return list(X.dtype.names or range(X.shape[1]))
    if is_from("pyarrow", X, "Table", "RecordBatch"):
        given = X.column_names
    else:
        given = (
            X.columns.tolist() if is_from("pandas", X, "DataFrame") else getattr(X, "columns", X)
        )
    names = list(map(check_name, given))
    if len(set(names)) < len(names):
        raise InputError(Counter(names).most_common(1)[0][0], "names more than one column")
    return names


def _split(X: Frame) -> Iterable[Any]:
    if isinstance(X, np.ndarray):
        return [X[name] for name in X.dtype.names] if X.dtype.names else X.T
    if is_from("polars", X, "DataFrame"):
        return list(X.get_columns())
    if is_from("pyarrow", X, "Table", "RecordBatch"):
        return list(X.columns)
    return (values for _, values in X.items())


def _numeric_block(X: Frame) -> cells.Cells | None:
    """Taking a pandas frame apart costs more than answering a hundred of its rows."""
    if type(X) is np.ndarray:
        return to_cells(X) if X.dtype.kind in "iuf" else None
    if not is_from("pandas", X, "DataFrame"):
        return None
    dtypes = X.dtypes.tolist()
    if not dtypes or not all(isinstance(d, np.dtype) and d.kind in "iuf" for d in dtypes):
        return None
    if len(set(dtypes)) == 1:
        return to_cells(X.to_numpy())
    if any(dtype.kind == "f" and dtype.itemsize < 8 for dtype in dtypes):
        return None
    return to_cells(X.to_numpy(np.float64))


def _stored_entries(values: Any) -> Entries | None:
    """Return a pandas sparse column's entries, if what it leaves out is 0 or NaN."""
    array: Any = getattr(values, "array", None)
    if not is_from("pandas.arrays", array, "SparseArray"):
        return None
    stored, fill = array.sp_values, plain("fill value", array.fill_value)
    if stored.dtype.kind not in "biuf" or fill:
        return None
    return array.sp_index.to_int_index().indices, stored


def _read_label(field: str, value: object) -> Any:
    return check_label(value) if isinstance(value, tuple) else plain(field, value)


def _arrow_labels(labels: Sequence[Label]) -> Any:
    import pyarrow as pa

    try:
        return pa.array(labels)
    except (pa.ArrowException, OverflowError):
        examples = list({type(label): label for label in labels if label is not None}.values())
        problem = f"has classes such as {examples}, which one polars or Arrow column cannot hold"
        raise InputError("label", problem) from None
