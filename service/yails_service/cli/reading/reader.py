"""A data file as batches of features and labels."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from yails_service.cli.errors import CommandError
from yails_service.cli.reading import files, notes
from yails_service.cli.reading.batches import Batch, as_list, distinct
from yails_service.cli.reading.cells import (
    CellReader,
    Values,
    is_number,
    read_code,
    read_label,
    respell_date,
    respell_dates,
)
from yails_service.cli.reading.prefetching import prefetched
from yails_service.cli.reading.roles import Roles, assign_roles, find_column
from yails_service.cli.reading.source import Source
from yails_service.cli.reading.start_up import skip_pandas_import
from yails_service.cli.reading.table import CODES, Notes, read_table
from yails_service.cli.reading.unknown import UnknownMarks


class Reader:
    """Reads a file once. With a label column, rows that have no label are counted and left out."""

    def __init__(self, source: Source) -> None:
        skip_pandas_import()
        self.source = source
        self.unlabelled = 0
        self.roles = Roles()  # known with the first batch
        self._unit = "row"
        self._ones_and_zeros: dict[Any, Any] = {}
        self._labels: dict[Any, None] = {}
        self._cells = CellReader(source)
        self._marks = UnknownMarks(source)
        self._notes: Notes = {}
        self._column_notes: dict[str, str] = {}  # one for each column

    def __iter__(self) -> Iterator[Batch]:
        read = {"jsonl": self._json, "arff": self._arff}.get(self.source.kind, self._tables)
        return prefetched(map(self._with_known_labels, self._checked(filter(len, read()))))

    @property
    def notes(self) -> list[str]:
        """What the user should know about how the file has been read so far."""
        found = self._column_notes.copy()  # the reading thread may be adding one
        return [*self._notes, *(f"column {name!r} {note}." for name, note in found.items())]

    def place(self, number: int) -> str:
        return f"{self._unit} {number}"

    def _checked(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        has_values = None
        for batch in batches:
            self._inspect(batch)
            has_values = has_values or self.roles.label is None or batch.has_values()
            yield batch
        if has_values is False:
            raise CommandError(f"{self.source.path} has no feature with a known value.")

    def _inspect(self, batch: Batch) -> None:
        declared = {*self.roles.nominal, *self.roles.text, *self.source.verbatim}
        for name, values in (batch.columns or notes.first_columns(batch.objects or [])).items():
            if name in declared or name in self._column_notes:
                continue
            is_settled = name in self.source.known_texts  # by a saved model, whatever the options
            if note := (
                notes.on_values(name, values)
                or self._cells.notes.get(name)
                or notes.on_signs(self._cells.signs.get(name, set()))
                or (not is_settled and notes.on_ids(name, values))
            ):
                self._column_notes[name] = note
        if self.roles.label is not None and len(self._labels) < notes.SAMPLE:
            self._labels |= dict.fromkeys(notes.sample(batch.labels))
            if note := notes.on_spellings(self._labels):
                self._column_notes.setdefault(self.roles.label, note)

    def _with_known_labels(self, batch: Batch) -> Batch:
        classes = self.source.classes
        if self.source.is_text_table and not all(isinstance(label, str) for label in classes):
            meant = {text: text and read_label(text, classes) for text in distinct(batch.labels)}
            batch.labels = [meant[text] for text in as_list(batch.labels)]
        return batch

    # Columns

    def _tables(self) -> Iterator[Batch]:
        if self.source.kind == "parquet":
            chunks: Iterator[pa.RecordBatch] = map(
                self._flat_table, files.read_parquet(self.source)
            )
        else:
            chunks = read_table(self.source, self._notes)
        first = 1
        for at, chunk in enumerate(chunks):
            if at == 0:
                self.roles = assign_roles(chunk.schema.names, self.source, _coded(chunk.schema))
            if len(chunk):
                yield self._table_batch(chunk, first)
            first += len(chunk)

    def _flat_table(self, chunk: pa.RecordBatch) -> pa.RecordBatch:
        if not any(map(pa.types.is_struct, chunk.schema.types)):
            return chunk
        from yails_stream.data.nested import fields  # which a flat file does without

        columns = dict(zip(chunk.schema.names, chunk.columns, strict=True))
        whole = {name: columns[name] for name in self._named(columns)}
        flat = self._flat(
            {name: fields(name, column) for name, column in columns.items()}, "the file"
        )
        return pa.record_batch(flat | whole, metadata=chunk.schema.metadata)

    def _table_batch(self, chunk: pa.RecordBatch, first: int) -> Batch:
        is_text, roles = self.source.is_text_table, self.roles
        numbers: Any = range(first, first + len(chunk))
        labels: Values = []
        if roles.label is not None:
            column: pa.Array = chunk[roles.label]
            column = self._cells.clean(column) if is_text else _typed_labels(roles.label, column)
            column = self._marks.blanked(column)
            labelled = pc.invert(column.is_null(nan_is_null=True))
            self.unlabelled += labelled.false_count
            if self.source.keeps_unlabelled:
                column = pc.if_else(labelled, column, None)
            elif labelled.false_count:
                chunk, column = chunk.filter(labelled), column.filter(labelled)
                numbers = np.asarray(pc.indices_nonzero(labelled)) + first
            labels = column
        columns = {feature: chunk[name] for name, feature in roles.features.items()}
        if roles.weight is not None:
            columns[roles.weight] = chunk[roles.weight]
        if is_text:
            columns = self._cells.read(columns, roles)
        else:
            for name, column in columns.items():
                _check_type(name, column, "Leave it out with --ignore.")
            columns |= self._with_dates(columns)
        known = self.source.known_texts
        columns = {n: self._marks.blanked(cells, known.get(n, ())) for n, cells in columns.items()}
        weights = None if roles.weight is None else columns.pop(roles.weight)
        kept = {name: _kept(chunk[name]) for name in roles.kept}
        return Batch(numbers, labels, columns, weights=weights, kept=kept)

    def _with_dates(self, columns: dict[str, pa.Array]) -> dict[str, pa.Array]:
        date_format, no_dates = self.source.date_format, {*self.roles.nominal, *self.roles.text}
        return {
            name: respell_dates(column, date_format)
            for name, column in columns.items()
            if date_format and name not in no_dates
            if _value_type(column) in (pa.string(), pa.large_string())
            if not getattr(column.type, "ordered", False)  # a categorical keeps its order
        }

    # Objects

    def _json(self) -> Iterator[Batch]:
        is_array = files.is_json_array(self.source)
        self._unit = "item" if is_array else "line"
        read = files.read_json_array if is_array else files.read_json_lines
        first_keys = None
        for objects in filter(
            None, read(self.source, lambda row, n: self._flat(row, self.place(n)))
        ):
            if first_keys is None:
                first_keys = list(dict.fromkeys(chain.from_iterable(objects.values())))
                self.roles = assign_roles(first_keys, self.source)
            yield self._object_batch(objects, first_keys, {})

    def _flat(self, row: dict[str, Any], place: str) -> dict[str, Any]:
        """An object that an option names stays whole too, and an ignored one is not opened."""
        # The library is slow to import, and `send` needs it for no flat file.
        from yails_stream import InputError, flatten

        ignored = {find_column(name, row) for name in self.source.ignore}
        try:
            flat = flatten({name: value for name, value in row.items() if name not in ignored})
        except InputError as error:
            raise CommandError(f"{place}: {error}.") from None
        return {**flat, **{name: row[name] for name in self._named(row)}}

    def _named(self, row: dict[str, Any]) -> Iterator[str]:
        wanted = (*self.source.ignore, *self.source.keep)
        return filter(None, (find_column(name, row) for name in wanted))

    def _arff(self) -> Iterator[Batch]:
        file = files.Arff(self.source)
        types = file.types
        listing = {name: values for name, values in types.items() if isinstance(values, list)}
        coded = [
            name for name, values in listing.items() if any(map(is_number, filter(None, values)))
        ]
        self.roles = roles = assign_roles(list(types), self.source, coded)
        # As in CSV, a code or a boolean is typed, and a label is text.
        typed = {
            name: {text: read_code(text) for text in filter(None, values)}
            for name, values in listing.items()
            if name in roles.features
        }
        # A sparse row leaves out each 0, but these are no features that may be absent.
        required = [name for name in (roles.label, roles.weight) if name]
        for objects in file.read():
            for row in objects.values():
                for name in required:
                    row.setdefault(name, 0.0)
                for name, values in typed.items():
                    row[name] = values.get(row[name])
                if roles.label and isinstance(label := row[roles.label], float):
                    row[roles.label] = repr(label).removesuffix(".0")
            yield self._object_batch(objects, types, file.date_formats)

    def _respell(self, objects: files.Objects, date_formats: Mapping[str, str]) -> None:
        """Apply `--unknown`, and the formats of dates."""
        source, roles = self.source, self.roles
        if not (source.unknown or source.date_format or date_formats):
            return
        no_dates = {roles.label, *roles.nominal, *roles.text}
        for row in objects.values():
            for name, value in row.items():
                known = source.known_texts.get(name, ())
                if self._marks.holds(value, known):
                    row[name] = None
                elif isinstance(value, str) and name not in no_dates and value not in known:
                    row[name] = respell_date(value, source.date_format or date_formats.get(name))

    def _object_batch(
        self, objects: files.Objects, names: Iterable[str], date_formats: Mapping[str, str]
    ) -> Batch:
        roles, labels = self.roles, []
        # Only `predict` keeps columns, and it leaves out no row.
        kept: dict[str, Values] = {n: [row.get(n) for row in objects.values()] for n in roles.kept}
        self._respell(objects, date_formats)
        if (label := roles.label) is not None:
            labelled = {n: row for n, row in objects.items() if _is_label(row.get(label))}
            self.unlabelled += len(objects) - len(labelled)
            objects = objects if self.source.keeps_unlabelled else labelled
            labels = [row[label] if n in labelled else None for n, row in objects.items()]
            self._check_labels(objects, labels)
        rows = list(objects.values())
        weights = None if roles.weight is None else [row.get(roles.weight, 1.0) for row in rows]
        unused = set(names).difference(roles.features)
        renamed = {key: name for key, name in roles.features.items() if key != name}
        for row in rows:
            for key in unused.intersection(row):
                del row[key]
            for key in renamed.keys() & row if renamed else ():
                row[renamed[key]] = row.pop(key)
        return Batch(list(objects), labels, objects=rows, weights=weights, kept=kept)

    def _check_labels(self, numbers: Iterable[int], labels: list[Any]) -> None:
        for number, label in zip(numbers, labels, strict=True):
            if isinstance(label, list | dict):
                problem = "the label is not text, a number or a boolean."
                raise CommandError(f"{self.place(number)}: {problem}")
            if label in (0, 1):  # to Python, and so to the model, true is 1
                first = self._ones_and_zeros.setdefault(label, label)
                if isinstance(first, bool) != isinstance(label, bool):
                    problem = f"the labels {label} and {first} would be one class.".lower()
                    raise CommandError(f"{self.place(number)}: {problem}")


def _is_label(value: Any) -> bool:
    return value not in (None, "") and value == value  # NaN differs from itself


def _coded(schema: pa.Schema) -> list[str]:
    """Find the columns of numbers that the file declares to be categories."""
    if declared := [field.name for field in schema if field.metadata == CODES]:
        return declared
    # Parquet stores a pandas categorical of integers as plain integers, with a remark.
    remarks = (schema.pandas_metadata or {}).get("columns", ())
    return [
        name
        for remark in remarks
        if remark["pandas_type"] == "categorical" and not remark["metadata"]["ordered"]
        if (name := remark["field_name"]) in schema.names
        if pa.types.is_integer(schema.field(name).type)
    ]


def _value_type(column: pa.Array) -> pa.DataType:
    return column.type.value_type if pa.types.is_dictionary(column.type) else column.type


def _check_type(name: str, column: pa.Array, advice: str) -> None:
    kind = _value_type(column)
    is_bytes = kind in (pa.binary(), pa.large_binary()) or pa.types.is_fixed_size_binary(kind)
    if is_bytes or pa.types.is_nested(kind):
        raise CommandError(f"column {name!r} holds {kind} values. {advice}")


def _kept(column: pa.Array) -> pa.Array:
    """Python's own times cannot hold nanoseconds."""
    return column.cast(pa.string()) if getattr(column.type, "unit", "") == "ns" else column


def _typed_labels(name: str, column: pa.Array) -> pa.Array:
    """Numbers and booleans keep their type; anything else is a label by its text."""
    _check_type(name, column, "A label is text or a number.")
    column = column.cast(kind := _value_type(column))
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind):
        return column
    text = column.cast(pa.string())
    return pc.if_else(pc.equal(text, ""), None, text)
