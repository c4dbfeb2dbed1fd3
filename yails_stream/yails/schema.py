"""A model's features: the column of each, and how it reads the values that kernels refuse."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from yails_stream.data.text import phrases_in
from yails_stream.data.values import (
    MOMENT,
    Category,
    Features,
    Value,
    as_category,
    as_number,
    check_date,
    check_features,
    plain,
    unit_of,
)
from yails_stream.data.vocabulary import Vocabulary
from yails_stream.rules.conditions import Contains, FormerContains, text_of
from yails_stream.yails.kernels import records
from yails_stream.yails.kernels.scalars import Settled
from yails_stream.yails.spelling import spell, spell_as_json, spell_name, spell_text


class Schema:
    """Call `refresh` after any change to the vocabulary or the sets."""

    def __init__(self, params: Mapping[str, Any]) -> None:
        self.vocabulary = Vocabulary(params["nominal_attributes"])
        self.text = frozenset(params["text_attributes"] or ())
        self.searched_for_words: set[Any] = set()  # other features, by an expert's rule
        self.split_as_before: set[Any] = set()  # by an earlier release, which stored the model
        self.phrases: dict[Any, set[str]] = {}  # long unspaced words, which written rules test
        self.invited: set[Any] = set()  # features that get a column when they next come
        self.banned: dict[Any, None] = {}
        self.roles: dict[Any, int] = {}  # kernels read this very dict
        self.indirect: list[Any] = []  # features whose every value must be settled
        self.revision = 0
        self.refresh()

    @property
    def exact(self) -> frozenset[Any]:
        """The features whose numbers a table must not turn into floats."""
        return self.vocabulary.nominal | self.text

    def refresh(self) -> None:
        roles = dict.fromkeys(self.invited, records.INVITED)
        roles |= dict.fromkeys(self.exact, records.DECLARED) | self.vocabulary.columns
        roles |= dict.fromkeys(self.banned, records.BANNED)
        self.roles.clear()
        for name, role in roles.items():
            self.roles[name] = self.roles[spell_name(name)] = role
        readings = (records.DATED, records.RANKED)
        self.indirect = [name for name in self.vocabulary.names if self.reading(name) in readings]
        self.revision += 1

    def reading(self, name: Any) -> int:
        vocabulary = self.vocabulary
        if name in self.text:
            return records.TEXT
        if name in vocabulary.nominal:
            return records.RANKED if vocabulary.inferred.get(name) else records.NOMINAL
        unit = vocabulary.units[vocabulary.columns[name]] if name in vocabulary.columns else None
        return (
            records.OPEN if unit is None else records.DATED if unit == MOMENT else records.NUMERIC
        )

    def has_words(self, name: Any) -> bool:
        return name in self.text or name in self.searched_for_words

    def contains(self, name: Any) -> type[Contains]:
        return FormerContains if name in self.split_as_before else Contains

    def words(self, name: Any, value: Category) -> list[str]:
        found = self.contains(name).keys_of(value)
        if name in self.phrases:
            found += phrases_in(text_of(value), self.phrases[name])
        return found

    def is_split(self, name: Any, value: Value) -> bool:
        return name in self.text or (name in self.searched_for_words and isinstance(value, str))

    def settle(self, name: Any, value: Value) -> Any:
        """Return a plain value as an object that kernels take, or raise an `InputError`."""
        if value is None or name in self.banned:
            return None
        if self.is_split(name, value):
            return spell_text(text_of(value), self.words(name, value))
        reading = self.reading(name)
        if reading == records.DATED:
            check_date(name, value)
        if reading in (records.NUMERIC, records.DATED) or (
            reading == records.OPEN and unit_of(value)
        ):
            number = as_number(value)
            if number is not None:
                return Settled(number)
        category = as_category(value)
        if reading != records.RANKED:
            return spell(category)
        rank = self.vocabulary.inferred[name].get(category)
        return spell_as_json(category) if rank is None else Settled(rank)

    def settle_indirect(self, x: dict[Any, Any]) -> dict[Any, Any]:
        """Settle only the values that always need it, which is quicker than settling all."""
        found = [name for name in self.indirect if name in x]
        return x | {name: self.settle(name, plain(name, x[name])) for name in found}

    def settle_all(self, x: Features) -> dict[Any, Any]:
        values = check_features(x)
        return {spell_name(name): self.settle(name, value) for name, value in values.items()}
