"""The errors that the library raises."""

from __future__ import annotations

from collections.abc import Hashable


class InputError(ValueError):
    """An example or a query that cannot be read. The model is unchanged.

    `field` is the feature's name, `"label"` or `"weight"`; `row` is the position in a batch.
    """

    def __init__(self, field: Hashable, problem: str, row: int | None = None) -> None:
        super().__init__(field, problem, row)
        self.field = field
        self.problem = problem
        self.row = row

    def __str__(self) -> str:
        place = "" if self.row is None else f" in row {self.row}"
        return f"{self.field!r}{place} {self.problem}"


class ModelFileError(ValueError):
    """A model file that is cut short, altered, or from a later format."""


class RuleSyntaxError(ValueError):
    """Text that is not a rule. `word` is where reading stopped, at index `position` of the text."""

    def __init__(self, problem: str, word: str, position: int) -> None:
        super().__init__(problem, word, position)
        self.problem = problem
        self.word = word  # empty at the end of the text
        self.position = position

    def __str__(self) -> str:
        place = f"{self.word!r} (character {self.position + 1})" if self.word else "the end"
        return f"at {place}: {self.problem}"


class UnknownRuleError(KeyError, ValueError):
    """The model has no rule with this id."""

    def __init__(self, rule_id: object) -> None:
        super().__init__(rule_id)
        self.rule_id = rule_id

    def __str__(self) -> str:
        return f"the model has no rule {self.rule_id!r}"
