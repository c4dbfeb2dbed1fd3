"""How one value is held in a float64, so that a row of any mix of values is one array.

A number is itself. Everything else is a NaN whose spare bits say what it stands for: unknown,
absent, or a category. A category's bits are a hash of its spelling, so they do not depend on what
a process has seen before, and batches, loops and replicas all agree on them.
"""

from __future__ import annotations

import hashlib
import struct

import numpy as np
from numpy.typing import NDArray

from yails_stream.data.values import Category

Cells = NDArray[np.float64]

QUIET_NAN = 0x7FF8 << 48
CATEGORY_TAG = QUIET_NAN | 1 << 50
ABSENT_CODE = QUIET_NAN | 1 << 49


def to_cell(code: int) -> float:
    cell: float = struct.unpack("d", struct.pack("q", code))[0]
    return cell


def to_code(cell: float) -> int:
    code: int = struct.unpack("q", struct.pack("d", cell))[0]
    return code


UNKNOWN = to_cell(QUIET_NAN)
ABSENT = to_cell(ABSENT_CODE)


def category_code(category: Category) -> int:
    digest = hashlib.blake2b(ascii(category).encode(), digest_size=8).digest()
    return CATEGORY_TAG | int.from_bytes(digest) >> 14


def is_category(cells: Cells) -> NDArray[np.bool_]:
    found: NDArray[np.bool_] = cells.view(np.int64) & CATEGORY_TAG == CATEGORY_TAG
    return found


def is_absent(cells: Cells) -> NDArray[np.bool_]:
    found: NDArray[np.bool_] = cells.view(np.int64) == ABSENT_CODE
    return found
