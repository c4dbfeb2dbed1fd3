"""Python's idea of a word and of case, spelled out as character classes.

A database's own `lower` and `\\w` follow its locale, and SQLite's know ASCII only. These classes
mean the same in a GLOB and in a regular expression, under any locale.
"""

from __future__ import annotations

import functools
import re
import sys
from collections import defaultdict

# The one letter whose lower case is two characters: an i, and a dot that ends the word.
DOTTED_I = "İ"
_CAPITAL_SIGMA, _SIGMA, _FINAL_SIGMA = "Σσς"


def any_case(word: str) -> str:
    """Return a pattern for the text whose lower case is `word`.

    >>> any_case("été_1")
    '[éÉ][tT][éÉ]_1'
    """
    parts = []
    for position, letter in enumerate(word):
        letters = letter + _capitals().get(letter, "")
        ends_word = 0 < position == len(word) - 1
        if letter == (_FINAL_SIGMA if ends_word else _SIGMA):
            letters += _CAPITAL_SIGMA
        parts.append(f"[{letters}]" if len(letters) > 1 else letter)
    return "".join(parts)


@functools.cache
def outside_words() -> str:
    """Return the class of the characters that are in no word."""
    runs = re.findall(r"\w+", _characters())
    return "[^" + "".join(run if len(run) < 3 else f"{run[0]}-{run[-1]}" for run in runs) + "]"


@functools.cache
def _capitals() -> dict[str, str]:
    capitals: dict[str, str] = defaultdict(str)
    for letter in re.findall(r"\w", _characters()):
        if letter.lower() != letter and letter != _CAPITAL_SIGMA:
            capitals[letter.lower()] += letter
    return capitals


def _characters() -> str:
    return "".join(map(chr, range(sys.maxunicode + 1)))
