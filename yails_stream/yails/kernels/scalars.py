"""A scalar is a name or a value as kernels hold it: its kind, its bits or address, and its length.

Kernels take only what needs no thought, such as a float on a numeric feature. They refuse the rest,
which `schema` then settles by the rules of `data.values`.
"""

from __future__ import annotations

import numpy as np

from yails_stream.compiled import objects
from yails_stream.compiled.bits import bits_float, float_bits, shift_down
from yails_stream.compiled.compiling import kernel, small_kernel
from yails_stream.data.cells import CATEGORY_TAG
from yails_stream.yails.kernels.records import NOMINAL, NUMERIC, OPEN, Query

Scalar = tuple[int, int, int]

# NUMBER is settled, and FLOAT is as it came. A category is of the kinds from INTEGER on. JSON
# spells whatever no other kind can. SPLIT_TEXT is text, then WORD_MARK, then its words.
REFUSED, NULL, NUMBER, FLOAT, INTEGER, BOOLEAN, STRING, JSON, SPLIT_TEXT, WORD_STRING = range(10)
SPELLED = -1  # what reading a `Spelled` leaves in the cursor
WORD_MARK = 0xFF  # never a byte of UTF-8


class Settled(float):
    """A number that its feature is to take as it is."""

    __slots__ = ()


class Spelled(bytes):
    """A settled name or category: a byte for its kind, then its UTF-8."""

    __slots__ = ()


TYPES = (float, str, int, bool, type(None), np.float64, np.int64, np.str_, Settled, Spelled)


@small_kernel
def read_scalar(query: Query, address: int) -> Scalar:
    own, types = objects.new_type_reference(address), query.object_types
    objects.release(own)
    if own == types[0] or own == types[5] or own == types[8]:
        number = objects.as_double(address)
        kind = NUMBER if own == types[8] else FLOAT
        return (kind if number == number else NULL), float_bits(number), 0
    # Both calls below write their second result after the three that walk a dict.
    written = objects.address_of(query.cursor) + 24
    query.cursor[3] = 0
    if own == types[1] or own == types[7]:
        start = objects.as_utf8(address, written)
        if not start:  # half of a surrogate pair
            objects.clear_error()
        return (STRING if start else REFUSED), start, query.cursor[3]
    if own == types[2] or own == types[6]:
        whole = objects.as_long(address, written)
        return (REFUSED if query.cursor[3] else INTEGER), whole, 0
    if own == types[3]:
        return BOOLEAN, objects.is_true(address), 0
    if own == types[9]:
        start, query.cursor[3] = objects.bytes_start(address), SPELLED
        return objects.byte_at(start), start + 1, objects.bytes_size(address) - 1
    return (NULL if own == types[4] else REFUSED), 0, 0


@small_kernel
def settle(reading: int, has_words: bool, scalar: Scalar, is_spelled: bool) -> Scalar:
    """Return what a value means to a column, or refuse it."""
    kind, bits, _ = scalar
    if kind <= NUMBER or is_spelled:
        return scalar
    if has_words and kind == STRING:
        return scalar if _is_ascii(scalar) else (REFUSED, 0, 0)
    if kind <= INTEGER:
        number = bits_float(bits) if kind == FLOAT else float(bits)
        if reading <= NUMERIC:
            return NUMBER, float_bits(number), 0
        if reading == NOMINAL and kind == INTEGER:
            return scalar
        if reading == NOMINAL and abs(number) < 1e18 and number == int(number):
            return INTEGER, int(number), 0
    elif reading == NOMINAL or (reading == OPEN and not _may_be_time(scalar)):
        return scalar
    return REFUSED, 0, 0


@kernel
def _is_ascii(scalar: Scalar) -> bool:
    seen = 0
    for offset in range(scalar[2]):
        seen |= objects.byte_at(scalar[1] + offset)
    return seen < 128


@small_kernel
def _may_be_time(scalar: Scalar) -> bool:
    """Tell whether text starts as 08:30, 2024-02-25 and 2024/2/25 do."""
    _, start, length = scalar
    if length < 5 or not ord("0") <= objects.byte_at(start) <= ord("9"):
        return False
    fifth = objects.byte_at(start + 4)
    return objects.byte_at(start + 2) == ord(":") or fifth == ord("-") or fifth == ord("/")


@small_kernel
def spelled_byte(scalar: Scalar, offset: int) -> int:
    """Return one byte of a scalar's spelling, which has `spelled_length` of them."""
    kind, bits, _ = scalar
    if kind < STRING:
        return bits >> 8 * offset & 255
    byte = objects.byte_at(bits + offset)
    return byte + 32 * (kind == WORD_STRING and 65 <= byte <= 90)  # in lower case


@small_kernel
def spelled_length(scalar: Scalar) -> int:
    return 8 if scalar[0] < STRING else scalar[2]


@small_kernel
def scramble(hashed: int, word: int) -> int:
    hashed = (hashed ^ word) * 0x2545F4914F6CDD1D
    hashed = (hashed ^ shift_down(hashed, 32)) * 0x5851F42D4C957F2D
    return hashed ^ shift_down(hashed, 29)


@small_kernel
def hash_scalar(seed: int, scalar: Scalar) -> int:
    kind, bits, length = scalar
    # True is 1, as in Python and in SQL.
    hashed = seed + (STRING if kind == WORD_STRING else INTEGER if kind == BOOLEAN else kind)
    if kind < STRING:
        return scramble(scramble(hashed, 0), bits)
    for offset in range(length):
        hashed = (hashed * 0x100000001B3) ^ spelled_byte(scalar, offset)
    return scramble(hashed, length << 56)


@small_kernel
def to_code(hashed: int) -> int:
    """Return 50 bits of a hash as a category's cell. Model files hold codes, so this is format."""
    return CATEGORY_TAG | shift_down(hashed, 14)


@small_kernel
def code_of(name_code: int, kind: int, value: Scalar) -> int:
    return to_code(hash_scalar(name_code + (kind << 8), value))
