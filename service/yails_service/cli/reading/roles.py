"""Which column the user means, and what each column is for."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from unicodedata import normalize

from yails_service.cli.errors import CommandError
from yails_service.cli.reading.source import Source


def plain(name: str) -> str:
    """A name without the differences that nobody means: letter case, spaces at the ends."""
    return normalize("NFC", name).strip().casefold()


def find_column(wanted: str, names: Collection[str]) -> str | None:
    if wanted in names:
        return wanted
    alike = [name for name in names if plain(name) == plain(wanted)]
    if len(alike) > 1:
        raise CommandError(f"{wanted!r} could mean any of the columns {listed(alike)}.")
    return alike[0] if alike else None


def listed(names: Iterable[str], most: int = 12) -> str:
    shown = [repr(name[:60]) for name in names]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most} more" if len(shown) > most else "")


@dataclass(frozen=True)
class Roles:
    """What each column of a file is for, under the file's own names."""

    label: str | None = None
    weight: str | None = None
    # column -> the name that the model knows it by
    features: dict[str, str] = field(default_factory=dict)
    nominal: Sequence[str] = ()  # the model's names
    text: Sequence[str] = ()  # likewise
    kept: Sequence[str] = ()
    time: str | None = None
    entities: Sequence[str] = ()
    amounts: Sequence[str] = ()


def assign_roles(names: Collection[str], source: Source, coded: Sequence[str] = ()) -> Roles:
    """`coded` are the columns that the file itself declares to be categories, though numeric."""
    repeated = [name for name, count in Counter(names).items() if count > 1]
    if repeated:
        raise CommandError(f"more than one column is named {listed(repeated)}.")

    def column(wanted: str, option: str) -> str:
        found = find_column(wanted, names)
        if found is None:
            raise CommandError(
                f"{option} {wanted!r} names no column. {_columns_found(names, source)}"
            )
        return found

    label = column(source.label, "--label") if source.label is not None else None
    kept = list(dict.fromkeys(column(name, "--keep") for name in source.keep))
    if source.vocabulary is None:
        weight = column(source.weight, "--weight") if source.weight is not None else None
        nominal = [column(name, "--nominal") for name in source.nominal]
        text = [column(name, "--text") for name in source.text]
        if clash := set(text).intersection([label, weight, *nominal]):
            raise CommandError(f"--text {listed(clash)} is the label, the weight or --nominal too.")
        if weight is not None and weight == label:
            raise CommandError(f"--weight {weight!r} is the label.")
        skipped = {label, weight, *(column(name, "--ignore") for name in source.ignore)}
        features = {name: name for name in names if name not in skipped}
        if not features:
            raise CommandError(
                f"{source.path} has no feature to learn from. Its only named columns are "
                f"{listed(names)}."
            )
        time = column(source.time, "--time") if source.time is not None else None
        entities = [column(name, "--entity") for name in source.entity]
        amounts = [column(name, "--amount") for name in source.amount]
        if left_out := [name for name in (time, *entities, *amounts) if name and name in skipped]:
            raise CommandError(
                f"{listed(left_out)} is the label, the weight or ignored, so it cannot be --time, "
                "--entity or --amount. By default no rule tests the time or an entity."
            )
        nominal += [name for name in (*coded, *entities) if name in features and name not in text]
        nominal = list(dict.fromkeys([*nominal, *source.declared_nominal]))
        text = list(dict.fromkeys([*text, *source.declared_text]))
        return Roles(label, weight, features, nominal, text, kept, time, entities, amounts)

    # An exact name wins, so "A" is not taken for "a" when the model knows both.
    spare = {plain(name): name for name in names if name not in source.vocabulary}
    present = set(names)
    features = {
        found: feature
        for feature in source.vocabulary
        if (found := feature if feature in present else spare.get(plain(feature))) is not None
    }
    nominal = [*source.declared_nominal, *(features[name] for name in coded if name in features)]
    return Roles(label, None, features, nominal, source.declared_text, kept)


def _columns_found(names: Collection[str], source: Source) -> str:
    found = f"The columns are {listed(names)}."
    if source.kind not in ("csv", "tsv", "xlsx") or source.no_header:
        return found
    if len(names) == 1 and source.kind != "xlsx":
        return f"{found} Name the separator with --separator."
    return f"{found} If that is data, pass --no-header, which names the columns 1, 2, 3 and so on."
