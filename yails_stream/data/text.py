"""What a word is, in any script. Learning, rules, forgetting and SQL all ask here.

A text is folded letter by letter, which SQL can do too. A word is then a run of letters, marks,
digits and underscores. Where a script does not mark the ends of its words, each character and
each pair of neighbours stands for one.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable
from itertools import pairwise

import regex

# Classes of characters. A character of an unspaced script is a base and any marks after it.
IGNORED = r"[\xad\p{Join_Control}\u2060\ufe00-\ufe0f]"  # unseen, and they end no word
LETTER = r"[[\p{L}\p{Mn}\p{Mc}\p{N}\p{Pc}]--\p{Default_Ignorable_Code_Point}]"
UNSPACED_MARK = (
    rf"[{LETTER}&&[[\p{{M}}&&\p{{lb=SA}}]\p{{hst=V}}\p{{hst=T}}\u3099\u309a\uff9e\uff9f]]"
)
# Korean has spaces, but joins its particles to the word before.
_SCRIPTS = r"[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{scx=Hangul}\p{lb=SA}]"
UNSPACED = rf"[[[\p{{L}}\p{{Nl}}]&&{LETTER}&&{_SCRIPTS}]{UNSPACED_MARK}]"
SPACED = f"[{LETTER}--{UNSPACED}]"
DOTTED_I = "i\u0307"  # what Unicode makes of the Turkish İ

_CHARACTER = f"{UNSPACED}{UNSPACED_MARK}*"
_characters = regex.compile(f"(?V1){_CHARACTER}")
_runs = regex.compile(f"(?V1)({SPACED}+)|({UNSPACED}+)")
_kinds = regex.compile(f"(?V1)({IGNORED})|({SPACED}+)|({UNSPACED_MARK}+)|({_CHARACTER})")
_FIRST_UNSPACED = "\u0e00"
_former_words = re.compile(r"\w+")


def fold_letter(letter: str) -> str:
    """Return a character decomposed and without its case or width; a space if it is in no word."""
    kind = _kinds.fullmatch(letter)
    if kind is None or kind[1]:
        return "" if kind else " "
    folded = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", letter).casefold())
    folded = folded.replace(DOTTED_I, "i").replace("\u0131", "i")  # I is the capital of both
    like = _kinds.fullmatch(folded)  # a sign such as ½ would fall into several words
    is_same_kind = like is not None and like.lastindex == kind.lastindex
    return folded if is_same_kind else unicodedata.normalize("NFD", letter)


class _Folded(dict[int, str]):
    def __missing__(self, code: int) -> str:
        folded = fold_letter(chr(code))
        if chr(code).isprintable() or chr(code).isspace():  # the others are nearly a million
            self[code] = folded
        return folded


_folded = _Folded()


def fold(text: str) -> str:
    """Return a text as words are compared, with a space for each character that is in none.

    >>> fold("İptal: STRAẞE")
    'iptal  strasse'
    """
    return unicodedata.normalize("NFC", text.translate(_folded).replace(DOTTED_I, "i"))


def words(text: str) -> list[str]:
    """Return what a model learns from a text.

    >>> words("Where's my REFUND?"), words("要退款")
    (['where', 's', 'my', 'refund'], ['要', '退', '款', '要退', '退款'])
    """
    folded = fold(text)
    if folded.isascii() or max(folded) < _FIRST_UNSPACED:
        return folded.split()
    found: list[str] = []
    for word, run in _runs.findall(folded):
        characters = _characters.findall(run)
        found += [word] if word else characters + _pairs(characters)
    return found


def key_words(text: str) -> list[str]:
    """Return the fewest of a text's `words` that say as much as all of them.

    >>> key_words("iPhone退款单")
    ['iphone', '退款', '款单']
    """
    runs = _runs.findall(fold(text))
    return [key for word, run in runs for key in _pairs(_characters.findall(run)) or [word or run]]


def _pairs(characters: list[str]) -> list[str]:
    return [first + second for first, second in pairwise(characters)]


def is_unspaced(word: str) -> bool:
    """Tell whether a word is in a script that does not mark the ends of its words."""
    return not word.isascii() and _characters.search(word) is not None


def spaced(folded: str) -> str:
    """Put spaces round a folded text and each unspaced character, so `in` finds whole words."""
    apart = _characters.sub(r" \g<0> ", folded)
    return f" {apart.strip()} "


def phrases_in(text: str, phrases: Iterable[str]) -> list[str]:
    """Return those of some folded words that a text has. An unspaced one may be of any length."""
    folded = fold(text)
    return [each for each in phrases if each in folded and spaced(each) in spaced(folded)]


def former_words(text: str) -> list[str]:
    """Split as earlier releases did, for the models and the rules that they stored."""
    return _former_words.findall(text.lower())
