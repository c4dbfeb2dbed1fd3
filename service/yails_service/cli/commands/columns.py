"""Read a file's columns as a saved model has learned them."""

from dataclasses import replace

from yails_service.cli.commands.models import Saved
from yails_service.cli.errors import CommandError
from yails_service.cli.reading.cells import is_number, read_code
from yails_service.cli.reading.reader import Reader
from yails_service.cli.reading.roles import listed
from yails_service.cli.reading.source import Source
from yails_service.cli.terminal import say
from yails_stream import Feature


def read_for(saved: Saved, source: Source) -> Source:
    model, entities = saved.model, saved.profiled.profiles.entities if saved.profiled else []
    nominal, text = (model.params[f"{kind}_attributes"] or () for kind in ("nominal", "text"))
    features = model.features
    coded = (f.name for f in features if f.kind == "nominal" and int in map(type, f.categories))
    nominal = [*nominal, *coded, *entities]
    known = {f.name: frozenset(c for c in f.categories if isinstance(c, str)) for f in features}
    return replace(
        source,
        declared_nominal=nominal,
        keeps_unlabelled=bool(entities or source.entity),
        declared_text=text,
        classes=model.classes,
        known_texts=known,
        verbatim={f.name for f in features if _has_digits_as_text(f, f.name in nominal)},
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


def _has_digits_as_text(feature: Feature, has_codes: bool) -> bool:
    """Whether the cell 7 is the text "7" to this feature, as it is if JSON gave it in quotes."""
    texts = [category for category in feature.categories if isinstance(category, str)]
    if has_codes:
        return any(is_number(text) and read_code(text) != text for text in texts)
    # Rare values are not listed. But a feature that is nominal undeclared has held no number.
    has_rare_texts = feature.kind == "nominal" and feature.n_categories > len(feature.categories)
    return any(map(is_number, texts)) or (has_rare_texts and texts == feature.categories)
