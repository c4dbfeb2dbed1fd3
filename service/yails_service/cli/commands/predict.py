"""`yails predict`: one line of output for each row of the file."""

import sys
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

from yails_service.cli.commands import answers
from yails_service.cli.commands.columns import check_columns, reader_of_features
from yails_service.cli.commands.event_logs import as_events
from yails_service.cli.commands.models import load_model
from yails_service.cli.commands.output import Csv, JsonLines
from yails_service.cli.commands.rows import reading
from yails_service.cli.errors import CommandError
from yails_service.cli.reading.batches import Batch, as_list
from yails_service.cli.reading.cells import read_label
from yails_service.cli.reading.reader import Reader
from yails_service.cli.reading.roles import listed
from yails_service.cli.reading.source import Source
from yails_service.cli.terminal import say
from yails_stream import Reason, YAILSClassifier

ANSWER_COLUMNS = ("prediction", "probability", "source", "rule")


def run(
    path: Path,
    source: Source,
    *,
    explain: bool,
    n_reasons: int | None,
    target: str | None,
    as_json: bool,
) -> None:
    saved = load_model(path)
    model, reader = saved.model, reader_of_features(saved, source)
    reasons = _Reasons(model, n_reasons, target, as_json) if n_reasons else None
    names = [*ANSWER_COLUMNS[: None if explain else 1], *(reasons.names if reasons else ())]

    # Answers that scroll by on the terminal would tear a bar apart.
    with reading(reader, "Predicting", show=not sys.stdout.isatty()) as done:
        batches = as_events(reader, reader, saved.profiled)
        first = list(islice(batches, 1))
        if clash := set(names).intersection(reader.roles.kept):
            raise CommandError(f"--keep cannot copy {listed(clash)}: the output has such a column.")
        if first:
            check_columns(reader, saved)
        output = (JsonLines if as_json else Csv)([*reader.roles.kept, *names])
        for batch in chain(first, batches):
            given = (
                _explained(model, batch, reader)
                if explain
                else [answers.predict(model, batch, reader)]
            )
            why = reasons.columns(batch, reader, as_list(given[0])) if reasons else []
            output.write([*batch.kept.values(), *given, *why])
            done(batch.numbers[-1])
    if isinstance(output, Csv) and output.guarded:
        say("Note: text that a spreadsheet would run as a formula starts with '. --json is exact.")


def _explained(model: YAILSClassifier, batch: Batch, reader: Reader) -> list[list[Any]]:
    given = answers.each_row(partial(answers.answer, model), batch, reader)
    return [
        [answer.label for answer in given],
        [answer.probabilities.get(answer.label) for answer in given],
        [answer.source for answer in given],
        [answer.rule and answer.rule.text for answer in given],
    ]


class _Reasons:
    """The class that the reasons are for, and then a list in JSON, or two cells each in CSV."""

    def __init__(self, model: YAILSClassifier, n: int, target: str | None, as_json: bool) -> None:
        self._model, self._n, self._as_json = model, n, as_json
        self._target = model.freeze().rare if target is None else read_label(target, model.classes)
        if target is not None and self._target not in model.classes:
            classes = listed(map(str, model.classes))
            raise CommandError(f"--target {target!r} is not one of {classes}.")
        cells = (f"{name}_{rank + 1}" for rank in range(n) for name in ("reason", "points"))
        self.names = ["target", *(["reasons"] if as_json else cells)]

    def columns(self, batch: Batch, reader: Reader, predictions: list[Any]) -> list[list[Any]]:
        targets = predictions if self._target is None else [self._target] * len(batch)
        rows = answers.each_row(self._row, batch, reader)
        return [targets, *map(list, zip(*rows, strict=True))]

    def _row(self, x: dict[str, Any]) -> list[Any]:
        reasons = self._model.reasons_one(x, self._n, self._target)
        if self._as_json:
            return [list(map(Reason._asdict, reasons))]
        cells = [cell for reason in reasons for cell in (reason.text, round(reason.points, 3))]
        return [*cells, *[None] * (2 * self._n - len(cells))]
