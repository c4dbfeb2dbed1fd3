"""The library's words, spelled out as character classes and replacements.

A database's own `lower` and `\\w` follow its locale, and few can normalise. So the SQL folds just
the characters that could be part of a word that the rules test. The rest cannot make a match.
"""

from __future__ import annotations

import functools
import re
import sys
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import groupby, permutations

import regex

from yails_stream.data import text
from yails_stream.rules.conditions import Contains, FormerContains

Replacement = tuple[str, str]
ASCII_EDGE = "[^0-9A-Z_a-z]"
_FORMER = "former"  # in place of a class: the letters of earlier releases
_MOST_MARKS = 4  # on one letter, where they may come in any order


def spelling(condition: Contains) -> str:
    """Return the word as it stands in a text after the `replacements`."""
    is_former = isinstance(condition, FormerContains)
    return condition.word if is_former else unicodedata.normalize("NFD", condition.word)


def replacements(conditions: list[Contains]) -> list[Replacement]:
    """Return what to replace in a text, in order, for some conditions of one kind."""
    words, is_former = set(map(spelling, conditions)), isinstance(conditions[0], FormerContains)
    if is_former and (greek := [word for word in words if {*word} & {*"\u03c3\u03c2"}]):
        problem = "an earlier release told its sigmas apart by their place, which SQL cannot"
        raise ValueError(f"SQL cannot test the word {min(greek)!r}: {problem}; write the rule anew")
    alphabets = [{*word, " "} for word in words]
    letters = set().union(*alphabets)
    found = [
        (old, new)
        for old, new in _foldings(is_former)
        if letters.issuperset(new) and any(each.issuperset(new) for each in alphabets)
    ]
    return found if is_former else [*found, (text.DOTTED_I, "i"), *_reorderings(words)]


def outside_words(kind: type[Contains]) -> str:
    return f"[^{ranges(_FORMER if kind is FormerContains else f'[{text.LETTER}{text.IGNORED}]')}]"


def joining(condition: Contains) -> tuple[str, str]:
    """Return the classes of the characters that would be part of a word, before it and after."""
    if isinstance(condition, FormerContains):
        return ranges(_FORMER), ranges(_FORMER)
    first, last = condition.word[0], condition.word[-1]
    before = text.UNSPACED if _is(text.UNSPACED_MARK, first) else text.SPACED
    after = text.UNSPACED_MARK if _is(text.UNSPACED, last) else text.SPACED
    return ranges(before) if _is(before, first) else "", ranges(after)


@functools.cache
def ranges(characters: str) -> str:
    """Spell a class so that it means the same between the brackets of a GLOB and of any regex."""
    pattern = re.compile(r"\w+") if characters == _FORMER else regex.compile(f"(?V1){characters}+")
    runs = pattern.findall(_all_characters())
    return "".join(run if len(run) < 3 else f"{run[0]}-{run[-1]}" for run in runs)


def _is(characters: str, character: str) -> bool:
    return bool(regex.match(f"(?V1){characters}", character))


@functools.cache
def _foldings(is_former: bool) -> list[Replacement]:
    if is_former:  # the dot of a lowered İ ended its word
        letters = re.findall(r"\w", _all_characters())
        pairs = ((each, each.lower().replace(text.DOTTED_I, "i ")) for each in letters)
    else:
        letters = regex.findall(f"(?V1)[{text.LETTER}{text.IGNORED}]", _all_characters())
        pairs = ((each, text.fold_letter(each)) for each in letters)
    return [(old, new) for old, new in pairs if old != new]


def _reorderings(words: Iterable[str]) -> Iterator[Replacement]:
    """The marks on one letter may be typed in any order. Short runs are put right first."""
    runs = {
        "".join(run)
        for word in words
        for is_mark, run in groupby(word, lambda each: unicodedata.combining(each) > 0)
        if is_mark
    }
    for run in sorted(runs, key=lambda each: (len(each), each)):
        if len(run) > _MOST_MARKS:
            raise ValueError(f"SQL cannot test a word with over {_MOST_MARKS} marks on one letter")
        for order in dict.fromkeys(map("".join, permutations(run))):
            if order != run and unicodedata.normalize("NFD", order) == run:
                yield order, run


def _all_characters() -> str:
    return "".join(map(chr, range(sys.maxunicode + 1)))
