"""What the commands that hold a model share."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, cast

from yails_service.cli.errors import CommandError
from yails_service.cli.reading.reader import Reader
from yails_service.cli.reading.roles import listed
from yails_service.cli.reading.source import Source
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
        say("Compiling the learner. This takes about a minute, on the first run only.")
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


def read_for(saved: Saved, source: Source) -> Source:
    """Read a file's columns and labels as the model has learned them."""
    model, entities = saved.model, saved.profiled.profiles.entities if saved.profiled else []
    nominal, text = (model.params[f"{kind}_attributes"] or () for kind in ("nominal", "text"))
    features = model.features
    coded = (f.name for f in features if f.kind == "nominal" and int in map(type, f.categories))
    known = {f.name: frozenset(c for c in f.categories if isinstance(c, str)) for f in features}
    return replace(
        source,
        declared_nominal=[*nominal, *coded, *entities],
        keeps_unlabelled=bool(entities or source.entity),
        declared_text=text,
        classes=model.classes,
        known_texts=known,
    )


def reader_of_features(saved: Saved, source: Source) -> Reader:
    """Read no other features than the model's own."""
    features = dict.fromkeys(name for name in saved.own_features if isinstance(name, str))
    return Reader(replace(read_for(saved, source), vocabulary=features))


def check_columns(reader: Reader, saved: Saved) -> None:
    found = set(reader.roles.features.values())
    missing = [str(name) for name in saved.own_features if name not in found]
    if missing and not found:
        raise CommandError(
            f"{reader.source.path} has none of the model's features: {listed(missing)}."
        )
    if missing and reader.source.kind != "jsonl":
        say(f"Note: the file has no column {listed(missing)}, so conditions on that fail.")


def save_model(saved: Saved, path: Path) -> None:
    try:
        (saved.profiled or saved.model).save(path)
    except OSError as error:
        raise CommandError(f"cannot save to {path}: {error.strerror}") from None
    except ModelFileError as error:
        raise CommandError(
            f"{path} is left as it was, as the model would not load: {error}"
        ) from None
