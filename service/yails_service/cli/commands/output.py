"""Write columns of answers to standard output, in UTF-8."""

import re
import sys
from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from yails_service.cli.reading.batches import as_list
from yails_service.cli.reading.cells import Values
from yails_service.cli.terminal import json_bytes, printable

# What a spreadsheet would run. A number with a sign, or the label "+", is none of these.
_FORMULA = re.compile(r"\s*([=@].|[+-].*[(|!])", re.DOTALL)
_NEEDS_QUOTES = re.compile(r'[,"\r\n]')
_PLAIN_TYPES = (pa.string(), pa.large_string(), pa.int64(), pa.bool_())


class JsonLines:
    def __init__(self, names: list[str]) -> None:
        self._names = names

    def write(self, columns: Sequence[Values]) -> None:
        values = zip(*map(as_list, columns), strict=True)
        rows = (dict(zip(self._names, row, strict=True)) for row in values)
        sys.stdout.buffer.writelines([b"\n".join(map(json_bytes, rows)), b"\n"])


class Csv:
    def __init__(self, names: list[str]) -> None:
        self.guarded = False  # whether any text looked like a formula
        self._on_terminal = sys.stdout.isatty()
        self._nothing = '""' if len(names) == 1 else ""  # readers skip an empty line
        self.write([[name] for name in names])

    def write(self, columns: Sequence[Values]) -> None:
        lines = pc.binary_join_element_wise(*map(self._cells, columns), ",")
        whole = pa.ListArray.from_arrays([0, len(lines)], lines)
        sys.stdout.buffer.writelines([pc.binary_join(whole, "\n")[0].as_buffer(), b"\n"])

    def _cells(self, column: Values) -> pa.Array:
        """Answers repeat, so each distinct one is written out once."""
        if isinstance(column, list) or column.type not in _PLAIN_TYPES:
            column = pa.array(map(_text, as_list(column)), pa.string())
        coded = pc.dictionary_encode(column, null_encoding="encode")
        distinct = [self._cell(_text(value)) for value in coded.dictionary.to_pylist()]
        return pa.array(distinct, pa.string()).take(coded.indices)

    def _cell(self, text: str) -> str:
        if self._on_terminal:
            text = printable(text)
        if _FORMULA.match(text):
            self.guarded = True
            text = f"'{text}"
        if _NEEDS_QUOTES.search(text):
            return '"' + text.replace('"', '""') + '"'
        return text or self._nothing


def _text(value: Any) -> str:
    if isinstance(value, dict | list):
        return json_bytes(value).decode()
    if isinstance(value, bytes):
        return value.hex()
    return "" if value is None else str(value)
