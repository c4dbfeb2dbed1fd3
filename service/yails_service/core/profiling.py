"""A model's profiles, as the records of its log change them. Most models have none."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import Any, Self, cast

from yails_service.errors import InvalidError
from yails_service.schemas.models import ProfileOptions
from yails_service.schemas.values import Features
from yails_service.store.records import Correction, Labelled
from yails_stream import InputError, ProfiledClassifier, Profiles, Rule, YAILSClassifier
from yails_stream.profiles import read_span


class Profiling:
    """An event that the profiles cannot read is refused. If it was accepted before they were set,
    it is learned without them.
    """

    def __init__(self, profiles: Profiles | None = None, label_delay: Any = None, since: int = 0):
        self.profiles, self.label_delay = profiles, label_delay
        self.since = since  # the seq at which they started empty
        self.definitions = profiles.definitions if profiles else {}
        self.columns = profiles.columns if profiles else []

    @classmethod
    def from_options(cls, options: ProfileOptions | None, since: int = 0) -> Self:
        if options is None:
            return cls()
        params: dict[str, Any] = dict(options)
        try:
            if (delay := params.pop("label_delay", None)) is not None:
                read_span("label_delay", delay)
            return cls(Profiles(**params), delay, since)
        except (TypeError, ValueError) as error:
            raise InvalidError(f"profiles: {error}", field="profiles") from None

    @classmethod
    def split(cls, model: YAILSClassifier | ProfiledClassifier) -> tuple[YAILSClassifier, Self]:
        if isinstance(model, YAILSClassifier):
            return model, cls()
        return cast(YAILSClassifier, model.classifier), cls(model.profiles, model.label_delay)

    def to_file(self, model: YAILSClassifier) -> bytes:
        if not self.profiles:
            return model.to_bytes()
        return ProfiledClassifier(self.profiles, model, label_delay=self.label_delay).to_bytes()

    @property
    def options(self) -> ProfileOptions | None:
        options: Any = self.profiles and self.profiles.params | {"label_delay": self.label_delay}
        return cast(ProfileOptions | None, options)

    @property
    def n_bytes(self) -> int:
        return self.profiles.memory_used if self.profiles else 0

    def definitions_in(self, rules: Iterable[Rule]) -> dict[str, str]:
        return self.profiles.definitions_in(rules) if self.profiles else {}

    def changed(self, options: ProfileOptions | None, seq: int) -> "Profiling":
        """What the profiles have counted stays if no more than the delay and `keep_ids` change."""
        new = Profiling.from_options(options, seq)
        if new.profiles and self.profiles:
            kept = self.profiles.with_keep_ids(new.profiles.keep_ids)
            if kept.params == new.profiles.params:
                return Profiling(kept, new.label_delay, self.since)
        return new

    def check_rules(self, rules: Iterable[Rule], field: str) -> None:
        """`field` is the part of the request that is refused."""
        if self.profiles:
            try:
                self.profiles.check_rules(rules)
            except InputError as error:
                raise InvalidError(str(error), field=field) from None

    def check_unbanned(self, banned: Collection[str]) -> None:
        """A banned feature is not stored, so all that is derived from it would be unknown."""
        for name in self.columns:
            if name in banned:
                raise InvalidError(
                    f"the profiles read {name!r}, so it cannot be banned: take it out of them. "
                    'No rule tests the time or an entity while their "keep_ids" is false',
                    field="profiles",
                )

    def model_input(self, features: Features, derived: Features | None = None) -> Features:
        """A query that is only a question may give its own value for a derived feature."""
        if not self.profiles:
            return features
        return self.profiles.without_ids((derived or {}) | features)

    def placeholder_input(self, features: Features) -> Features:
        """An event with the names and kinds that the model will get, or else an `InputError`."""
        if self.profiles:
            self.profiles.check_one(features)
        return self.model_input(features, dict.fromkeys(self.definitions, 0.0))

    def observe(self, features: Features) -> None:
        if self.profiles:
            with suppress(InputError):
                self.profiles.observe_one(features)

    def count(self, example: Labelled) -> Features:
        """Count an event with its label, or a late label. Returns the features to learn."""
        profiles, features, label = self.profiles, example["features"], example["label"]
        assert profiles
        with suppress(InputError):
            if "answer" in example:  # its query was counted, and left it the features that it had
                profiles.label_one(features, label)
            else:
                x = profiles.observe_one(features)
                profiles.label_one(features, label, delay=self.label_delay)
                return x
        return profiles.without_ids(features)

    def correct(self, change: Correction) -> None:
        learned_at = change["learned_at"]
        if self.profiles and (learned_at is None or learned_at > self.since):
            with suppress(InputError):
                self.profiles.relabel_one(change["features"], change["old"], change["label"])

    def forget(self, feature: str, value: object) -> None:
        if self.profiles and value != "":  # which names no entity
            self.profiles.forget(feature, value)
