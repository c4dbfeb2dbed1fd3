"""Load and save a model's file."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple, cast

from yails_service.cli.errors import CommandError
from yails_service.cli.terminal import say
from yails_stream import (
    InputError,
    ModelFileError,
    ProfiledClassifier,
    Rule,
    YAILSClassifier,
    compile_kernels,
    kernels_are_cached,
)
from yails_stream.profiles import read_model


class Saved(NamedTuple):
    """What a model's file holds: the model and, if it has profiles, the two together."""

    model: YAILSClassifier
    profiled: ProfiledClassifier | None = None

    def definitions_in(self, rules: Iterable[Rule]) -> dict[str, str]:
        return self.profiled.profiles.definitions_in(rules) if self.profiled else {}

    def check_rules(self, rules: Iterable[Rule]) -> None:
        if self.profiled:
            try:
                self.profiled.profiles.check_rules(rules)
            except InputError as error:
                raise CommandError(f"{error}: learn anew with --profile keep_ids=true.") from None

    def knows_feature(self, name: object) -> bool:
        return self.model.knows_feature(name) or name in self.own_features

    @property
    def own_features(self) -> list[object]:
        """The features that a file is to bring, as the profiles do not derive them."""
        profiles = self.profiled and self.profiled.profiles
        derived, read = (profiles.definitions, profiles.columns) if profiles else ({}, [])
        learned = (feature.name for feature in self.model.features if feature.name not in derived)
        return list(dict.fromkeys([*learned, *read]))


def compile_if_needed() -> None:
    if not kernels_are_cached():
        say("Compiling the learner. This takes about half a minute, on the first run only.")
        compile_kernels()


def load_model(path: Path) -> Saved:
    compile_if_needed()
    try:
        found = read_model(path.read_bytes())
    except (ModelFileError, OSError) as error:
        raise CommandError(f"cannot load the model {path}: {error}") from None
    if isinstance(found, YAILSClassifier):
        return Saved(found)
    return Saved(cast(YAILSClassifier, found.classifier), found)


def save_model(saved: Saved, path: Path) -> None:
    try:
        (saved.profiled or saved.model).save(path)
    except OSError as error:
        raise CommandError(f"cannot save to {path}: {error.strerror}") from None
    except ModelFileError as error:
        raise CommandError(
            f"{path} is left as it was, as the model would not load: {error}"
        ) from None
