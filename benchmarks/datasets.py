"""The benchmarks' data: a folder with a manifest, or River's own data sets without one.

A data folder holds gzipped CSV files under ``streams/`` and ``tables/``, each with a header, the
label last and ``?`` for an unknown value. ``manifest.json`` maps each name to its ``file``, its
``nominal`` columns and its row ``order``. ``field.json`` does the same for the field streams, and
adds each one's ``job`` with, where they apply, its ``positive`` class, its ``text`` columns, or the
``span`` and number of its recurring ``concepts``.
"""

from __future__ import annotations

import argparse
import csv
import gzip
import itertools
import json
import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import pandas as pd
from river import datasets
from river.datasets import synth

Row = dict[Any, Any]
Examples = Iterable[tuple[Row, Any]]

WIDE_STREAM = "spam"  # There to time wide input, so it is no part of the accuracy means.
JOBS = ("rare", "text", "long", "recurring")
KEPT_ASIDE = ("noaa-weather", "keystroke", "segment", "nursery")  # Never used for tuning.


@dataclass(frozen=True)
class Dataset:
    """Labelled rows. Numbers are floats, nominal values and labels are text, unknowns are None."""

    name: str
    rows: list[Row]
    labels: list[str]
    nominal: list[str]
    steady: bool  # The order of the rows holds no drift.

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[tuple[Row, str]]:
        return zip(self.rows, self.labels, strict=True)

    @property
    def features(self) -> list[str]:
        return list(self.rows[0])

    def frame(self) -> tuple[pd.DataFrame, pd.Series]:
        return pd.DataFrame(self.rows), pd.Series(self.labels, name="class")

    def take(self, positions: Sequence[int]) -> Self:
        rows = [self.rows[i] for i in positions]
        return replace(self, rows=rows, labels=[self.labels[i] for i in positions])

    def split(self, seed: int, train_share: float = 0.7) -> tuple[Dataset, Dataset]:
        """A random training part, shuffled, and the rest."""
        order = random.Random(seed).sample(range(len(self)), len(self))
        cut = round(train_share * len(self))
        return self.take(order[:cut]), self.take(order[cut:])


@dataclass(frozen=True)
class FieldStream(Dataset):
    """A stream with one of the `JOBS`."""

    job: str
    positive: str | None = None
    text: Sequence[str] = ()
    span: int = 0
    concepts: int = 0


def _in_turn(*concepts: Any, rows_each: int = 5_000) -> Examples:
    return itertools.chain.from_iterable(concept.take(rows_each) for concept in concepts)


@dataclass(frozen=True)
class _BuiltIn:
    examples: Callable[[], Examples]
    nominal: tuple[str, ...] = ()
    steady: bool = True


# Only what River ships or generates: nothing is downloaded.
_RIVER_STREAMS = {
    "bananas": _BuiltIn(datasets.Bananas),
    "phishing": _BuiltIn(datasets.Phishing),
    "segment": _BuiltIn(datasets.ImageSegments),
    "agrawal": _BuiltIn(
        lambda: _in_turn(*(synth.Agrawal(f, seed=f, perturbation=0.05) for f in (1, 3, 5))),
        nominal=("elevel", "car", "zipcode"),
        steady=False,
    ),
    "sea": _BuiltIn(
        lambda: _in_turn(*(synth.SEA(variant, noise=0.1, seed=variant) for variant in (0, 3, 2))),
        steady=False,
    ),
    "hyper": _BuiltIn(
        lambda: synth.Hyperplane(seed=0, n_drift_features=5, mag_change=0.001).take(15_000),
        steady=False,
    ),
    "led": _BuiltIn(
        lambda: synth.LED(seed=0, noise_percentage=0.1, irrelevant_features=True).take(10_000)
    ),
}
_RIVER_TABLES = {
    "phishing-500": _BuiltIn(lambda: datasets.Phishing().take(500)),
    "segment-500": _BuiltIn(lambda: datasets.ImageSegments().take(500)),
    "led7-500": _BuiltIn(
        lambda: synth.LED(seed=0, noise_percentage=0.1).take(500), nominal=tuple("0123456")
    ),
}


def add_data_argument(parser: argparse.ArgumentParser, *, required: bool = False) -> None:
    """Give a benchmark its first argument, ``data``."""

    def folder(text: str) -> Path:
        if not (Path(text) / "manifest.json").is_file():
            raise argparse.ArgumentTypeError(f"{text} holds no manifest.json")
        return Path(text)

    if required:
        parser.add_argument("data", type=folder, help="data folder")
    else:
        about = "data folder (default: River's own data sets)"
        parser.add_argument("data", nargs="?", type=folder, help=about)


def choose(
    parser: argparse.ArgumentParser, wanted: list[str] | None, known: list[str]
) -> list[str]:
    """The streams that the command line names, or all of them."""
    if unknown := set(wanted or ()) - set(known):
        parser.error(f"no stream {', '.join(sorted(unknown))}; there are {', '.join(known)}")
    return wanted or known


def stream_names(folder: Path | None) -> list[str]:
    """The streams that accuracy is measured on."""
    names = list(_RIVER_STREAMS) if folder is None else _names_under(folder, "streams")
    return [name for name in names if name != WIDE_STREAM]


def table_names(folder: Path | None) -> list[str]:
    return list(_RIVER_TABLES) if folder is None else _names_under(folder, "tables")


def field_jobs(folder: Path) -> dict[str, str]:
    """The job of each field stream, by name. One whose job has no protocol is passed over."""
    entries = _manifest(folder, "field.json").items()
    return {name: entry["job"] for name, entry in entries if entry["job"] in JOBS}


def field_file(name: str, folder: Path) -> Path:
    return folder / str(_manifest(folder, "field.json")[name]["file"])


def load_field(name: str, folder: Path, n_rows: int | None = None) -> FieldStream:
    entry = _manifest(folder, "field.json")[name]
    details = {key: entry[key] for key in ("positive", "text", "span", "concepts") if key in entry}
    return FieldStream(
        **vars(_load_entry(name, folder, entry, n_rows)), job=entry["job"], **details
    )


def load(name: str, folder: Path | None, n_rows: int | None = None) -> Dataset:
    """One stream or table by name: all of it, or its first `n_rows`."""
    if folder is None:
        source = (_RIVER_STREAMS | _RIVER_TABLES)[name]
        return _collect(
            name, itertools.islice(source.examples(), n_rows), source.nominal, source.steady
        )
    return _load_entry(name, folder, _manifest(folder)[name], n_rows)


def _load_entry(name: str, folder: Path, entry: dict[str, Any], n_rows: int | None) -> Dataset:
    examples = itertools.islice(_read_csv(folder / entry["file"]), n_rows)
    steady = "shuffled" in entry["order"]
    return _collect(name, examples, entry["nominal"], steady, entry.get("text", ()))


def _manifest(folder: Path, file: str = "manifest.json") -> dict[str, Any]:
    return dict(json.loads((folder / file).read_text(encoding="utf-8")))


def _names_under(folder: Path, kind: str) -> list[str]:
    return [name for name, entry in _manifest(folder).items() if entry["file"].startswith(kind)]


def _read_csv(path: Path) -> Examples:
    with gzip.open(path, "rt", encoding="utf-8", newline="") as file:
        lines = csv.reader(file)
        *features, _ = next(lines)
        for *values, label in lines:
            yield dict(zip(features, values, strict=True)), label


def _collect(
    name: str, examples: Examples, nominal: Sequence[str], steady: bool, text: Sequence[str] = ()
) -> Dataset:
    kinds = dict.fromkeys([*nominal, *text], str)
    rows, labels = [], []
    for x, y in examples:
        named = ((str(feature), value) for feature, value in x.items())
        rows.append({f: None if v == "?" else kinds.get(f, float)(v) for f, v in named})
        labels.append(str(y))
    return Dataset(name, rows, labels, list(nominal), steady)
