"""What the user said about a data file."""

import gzip
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, fields
from datetime import UTC, datetime
from io import BufferedReader
from pathlib import Path
from typing import Any, Literal, Self

from yails_service.cli.errors import CommandError

Format = Literal["csv", "tsv", "jsonl", "parquet", "arff", "xlsx"]
DecimalMark = Literal[".", ","]

UNKNOWN_MARKS = ("", "?", "NA", "N/A", "#N/A", "NaN", "nan", "NULL", "null", "\\N")

_FORMAT_OF_SUFFIX: dict[str, Format] = {
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "jsonl",
    ".parquet": "parquet",
    ".pq": "parquet",
    ".arff": "arff",
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "xlsx"),
}
_OTHER_SUFFIXES = (".feather", ".zip", ".bz2", ".xz", ".zst")


@dataclass(frozen=True)
class Source:
    path: Path
    format: Format | None = None
    separator: str | None = None
    decimal: DecimalMark | None = None
    date_format: str | None = None
    encoding: str = "utf-8"
    no_header: bool = False
    sheet: str | None = None
    unknown: Sequence[str] = ()  # marks besides UNKNOWN_MARKS
    label: str | None = None
    weight: str | None = None
    nominal: Sequence[str] = ()
    text: Sequence[str] = ()
    ignore: Sequence[str] = ()
    keep: Sequence[str] = ()  # columns to hand on as they were written
    time: str | None = None
    entity: Sequence[str] = ()
    amount: Sequence[str] = ()
    keeps_unlabelled: bool = False  # with the label None, as profiles count every event
    # By the model; the file need not have them.
    declared_nominal: Sequence[str] = ()
    declared_text: Sequence[str] = ()
    classes: Sequence[Any] = ()  # that the model has already, as with the texts of each feature
    known_texts: Mapping[str, frozenset[str]] = field(default_factory=dict, repr=False)
    verbatim: Collection[str] = ()  # the features whose cells stay text, even if they are digits
    # For a model that only answers: the features that are worth reading.
    vocabulary: Collection[str] | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if not self.path.is_file():
            raise CommandError(f"{self.path} is a pipe or a device. Save its data to a file first.")
        if self.separator is not None and not (
            len(self.separator) == 1 and self.separator.isascii() and self.separator not in '"\r\n'
        ):
            raise CommandError(f"--separator {self.separator!r} is not one character, such as ';'.")
        try:
            "".encode(self.encoding)
        except LookupError:
            raise CommandError(
                f"--encoding {self.encoding!r} is unknown. Try cp1252 or utf-16."
            ) from None
        if self.date_format is not None and not _is_date_format(self.date_format):
            raise CommandError(
                f"--date-format {self.date_format!r} is not in strptime's terms, such as %d/%m/%Y."
            )
        if (self.entity and self.time is None) or (self.amount and not self.entity):
            raise CommandError("--amount needs an --entity, and --entity needs --time.")
        if self.format is None and self.path.suffix.lower() in _OTHER_SUFFIXES:
            raise CommandError(
                f"{self.path.suffix} files cannot be read. Unpack it, or save the data as CSV, "
                "JSON Lines or Parquet, gzipped or not."
            )

    @classmethod
    def from_options(cls, options: Mapping[str, Any]) -> Self:
        """Take a command's arguments that are named as these fields are, and were given."""
        names = (field.name for field in fields(cls))
        return cls(**{name: options[name] for name in names if options.get(name) is not None})

    @property
    def kind(self) -> Format:
        name = self.path.name.lower().removesuffix(".gz").removesuffix(".gzip")
        return self.format or _FORMAT_OF_SUFFIX.get(Path(name).suffix, "csv")

    @property
    def is_text_table(self) -> bool:
        """Whether labels come as text, so that the file cannot tell 1 from "1"."""
        return self.kind not in ("jsonl", "parquet")

    @property
    def gzipped(self) -> bool:
        # The name is no guide: "x.parquet.gz" is often a plain file with compressed pages.
        with self.path.open("rb") as file:
            return file.read(2) == b"\x1f\x8b"

    @property
    def unknown_marks(self) -> frozenset[str]:
        return frozenset((*UNKNOWN_MARKS, *self.unknown))

    def open(self) -> gzip.GzipFile | BufferedReader:
        return gzip.open(self.path) if self.gzipped else self.path.open("rb")


def _is_date_format(text: str) -> bool:
    try:
        datetime.strptime(datetime(2000, 1, 1, tzinfo=UTC).strftime(text), text)
    except (ValueError, re.error):
        return False
    return "%" in text
