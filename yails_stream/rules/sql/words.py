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
CAPITAL_SIGMA, FINAL_SIGMA = "Σς"
KELVIN = "\u212a"


def any_case(word: str) -> str:
    """Return a pattern for the text whose lower case is `word`.

    >>> any_case("été_1")
    '[éÉ][tT][éÉ]_1'
    """
    cases = [letter + capitals(letter) for letter in word]
    if len(word) > 1:  # at the end of a word, and only there, a capital sigma lowers to a final one
        is_final = word.endswith(FINAL_SIGMA)
        cases[-1] = FINAL_SIGMA + CAPITAL_SIGMA if is_final else cases[-1].rstrip(CAPITAL_SIGMA)
    return "".join(f"[{letters}]" if len(letters) > 1 else letters for letters in cases)


def capitals(letter: str) -> str:
    """Return the other characters whose lower case is this letter."""
    return _capitals().get(letter, "")


@functools.cache
def outside_words() -> str:
    """Return the class of the characters that are in no word."""
    runs = re.findall(r"\w+", _characters())
    return "[^" + "".join(run if len(run) < 3 else f"{run[0]}-{run[-1]}" for run in runs) + "]"


@functools.cache
def _capitals() -> dict[str, str]:
    found: dict[str, str] = defaultdict(str)
    for letter in re.findall(r"\w", _characters()):
        if letter.lower() != letter:
            found[letter.lower()] += letter
    return found


def _characters() -> str:
    return "".join(map(chr, range(sys.maxunicode + 1)))
