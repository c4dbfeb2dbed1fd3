"""Split free text into words."""

from __future__ import annotations

import re

_find_words = re.compile(r"\w+").findall


def words(text: str) -> list[str]:
    """Return the runs of letters, digits and underscores, in lower case.

    >>> words("Where's my REFUND?")
    ['where', 's', 'my', 'refund']
    """
    return _find_words(text.lower())
