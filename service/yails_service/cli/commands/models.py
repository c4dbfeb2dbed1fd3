"""What the commands that hold a model share."""

from dataclasses import replace
from pathlib import Path

from yails_service.cli.errors import CommandError
from yails_service.cli.reading.reader import Reader
from yails_service.cli.reading.roles import listed
from yails_service.cli.reading.source import Source
from yails_service.cli.terminal import say
from yails_stream import ModelFileError, YAILSClassifier, compile_kernels, kernels_are_cached


def compile_if_needed() -> None:
    if not kernels_are_cached():
        say("Compiling the learner. This takes about a minute, on the first run only.")
        compile_kernels()


def load_model(path: Path) -> YAILSClassifier:
    compile_if_needed()
    try:
        return YAILSClassifier.load(path)
    except (ModelFileError, OSError) as error:
        raise CommandError(f"cannot load the model {path}: {error}") from None


def read_for(model: YAILSClassifier, source: Source) -> Source:
    """Read a file's columns and labels as the model has learned them."""
    nominal, text = (model.params[f"{kind}_attributes"] or () for kind in ("nominal", "text"))
    features = model.features
    coded = (f.name for f in features if f.kind == "nominal" and int in map(type, f.categories))
    known = {f.name: frozenset(c for c in f.categories if isinstance(c, str)) for f in features}
    return replace(
        source,
        declared_nominal=[*nominal, *coded],
        declared_text=text,
        classes=model.classes,
        known_texts=known,
    )


def reader_of_features(model: YAILSClassifier, source: Source) -> Reader:
    """Read no other features than the model's own."""
    features = dict.fromkeys(f.name for f in model.features if isinstance(f.name, str))
    return Reader(replace(read_for(model, source), vocabulary=features))


def check_columns(reader: Reader, model: YAILSClassifier) -> None:
    found = set(reader.roles.features.values())
    missing = [str(feature.name) for feature in model.features if feature.name not in found]
    if missing and not found:
        raise CommandError(
            f"{reader.source.path} has none of the model's features: {listed(missing)}."
        )
    if missing and reader.source.kind != "jsonl":
        say(f"Note: the file has no column {listed(missing)}, so conditions on that fail.")


def save_model(model: YAILSClassifier, path: Path) -> None:
    try:
        model.save(path)
    except OSError as error:
        raise CommandError(f"cannot save to {path}: {error.strerror}") from None
    except ModelFileError as error:
        raise CommandError(
            f"{path} is left as it was, as the model would not load: {error}"
        ) from None
