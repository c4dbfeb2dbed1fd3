"""`yails rules --validate`: what each rule states, and what it delivers on a file's rows."""

from pathlib import Path
from typing import Any

import numpy as np

from yails_service.cli.commands.answers import placed_errors
from yails_service.cli.commands.columns import check_columns, reader_of_features
from yails_service.cli.commands.event_logs import as_events
from yails_service.cli.commands.models import Saved
from yails_service.cli.commands.rows import nothing_to_learn, reading
from yails_service.cli.commands.rule_tables import print_beside_rules
from yails_service.cli.errors import CommandError
from yails_service.cli.reading.batches import Batch
from yails_service.cli.reading.reader import Reader
from yails_service.cli.reading.source import Source
from yails_service.cli.terminal import counted, print_json, printable
from yails_stream import InputError, RuleSet


def run(saved: Saved, rules: RuleSet, source: Source, *, as_json: bool) -> None:
    reader = reader_of_features(saved, source)
    counts = {feature.name for feature in saved.model.features if feature.is_count}
    n_rows, n_matched, n_right = 0, np.zeros(len(rules), int), np.zeros(len(rules))
    with reading(reader, "Validating") as done:
        for batch in as_events(reader, reader, saved.profiled):
            if not n_rows:
                check_columns(reader, saved)
            found = _validate(rules, batch, reader, counts)
            n_rows += len(batch)
            n_matched += found["n_matched"].to_numpy()
            n_right += (found["n_matched"] * found["delivered"]).fillna(0).round().to_numpy()
            done(batch.numbers[-1])
    if not n_rows:
        raise nothing_to_learn(reader)
    figures = [
        {"text": text, "n_matched": n, "stated": stated, "delivered": right / n if n else None}
        for text, stated, n, right in zip(
            found["text"], found["stated"], n_matched.tolist(), n_right.tolist(), strict=True
        )
    ]
    if as_json:
        print_json({"n": n_rows, "rules": figures})
    else:
        _print_figures(rules, figures, n_rows, source.path)


def _validate(rules: RuleSet, batch: Batch, reader: Reader, counts: set[Any]) -> Any:
    with placed_errors(reader, batch.numbers):
        try:
            return rules.validate(_columns(batch, counts), batch.labels)
        except InputError as error:
            if error.row is None:
                raise CommandError(f"{reader.source.path}: {error}.") from None
            raise


def _columns(batch: Batch, counts: set[Any]) -> dict[str, Any]:
    """A frame has no absent values, so a key that an object lacks is unknown, or a count of 0."""
    if batch.objects is None:
        return batch.columns
    names = dict.fromkeys(name for x in batch.objects for name in x)
    return {
        name: [x.get(name, 0 if name in counts else None) for x in batch.objects] for name in names
    }


def _print_figures(rules: RuleSet, figures: list[dict[str, Any]], n_rows: int, path: Path) -> None:
    print(printable(f"{counted(len(rules), 'rule')}, on {counted(n_rows, 'row')} of {path}"))
    rows = [
        [
            f"{each['n_matched']:,}",
            f"{each['stated']:.1%}",
            f"{each['delivered']:.1%}" if each["n_matched"] else "-",
        ]
        for each in figures
    ]
    print_beside_rules(["Matched", "Stated", "Delivered"], rows, rules.rules, whole=False)
    print("Stated and delivered are the share of a rule's rows that have its label.")
