"""`yails predict`: one line of output for each row of the file."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

from yails_service.cli.commands import answers
from yails_service.cli.commands.models import load_model, read_for
from yails_service.cli.commands.output import Csv, JsonLines
from yails_service.cli.commands.rows import reading
from yails_service.cli.errors import CommandError
from yails_service.cli.reading.batches import Batch
from yails_service.cli.reading.reader import Reader
from yails_service.cli.reading.roles import listed
from yails_service.cli.reading.source import Source
from yails_service.cli.terminal import say
from yails_stream import Answer, YAILSClassifier

ANSWER_COLUMNS = ("prediction", "probability", "source", "rule")


def run(path: Path, source: Source, *, explain: bool, as_json: bool) -> None:
    model = load_model(path)
    features = dict.fromkeys(f.name for f in model.features if isinstance(f.name, str))
    reader = Reader(replace(read_for(model, source), vocabulary=features))
    names = ANSWER_COLUMNS if explain else ANSWER_COLUMNS[:1]

    # Answers that scroll by on the terminal would tear a bar apart.
    with reading(reader, "Predicting", show=not sys.stdout.isatty()) as done:
        batches = iter(reader)
        first = list(islice(batches, 1))
        _check_columns(reader, model, names)
        output = (JsonLines if as_json else Csv)([*reader.roles.kept, *names])
        for batch in chain(first, batches):
            given = (
                _explained(model, batch, reader)
                if explain
                else [answers.predict(model, batch, reader)]
            )
            output.write([*batch.kept.values(), *given])
            done(batch.numbers[-1])
    if isinstance(output, Csv) and output.guarded:
        say("Note: text that a spreadsheet would run as a formula starts with '. --json is exact.")


def _check_columns(reader: Reader, model: YAILSClassifier, names: Sequence[str]) -> None:
    if clash := set(names).intersection(reader.roles.kept):
        raise CommandError(f"--keep cannot copy {listed(clash)}: the output has such a column.")
    found = set(reader.roles.features.values())
    missing = [str(feature.name) for feature in model.features if feature.name not in found]
    if missing and not found:
        raise CommandError(
            f"{reader.source.path} has none of the model's features: {listed(missing)}."
        )
    if missing and reader.source.kind != "jsonl":
        say(f"Note: the file has no column {listed(missing)}, so conditions on that fail.")


def _explained(model: YAILSClassifier, batch: Batch, reader: Reader) -> list[list[Any]]:
    def answer(x: dict[str, Any]) -> Answer:
        found = model.answer_one(x)
        if model.queries_promote:  # as it would without --explain
            model.predict_one(x)
        return found

    given = answers.each_row(answer, batch, reader)
    return [
        [answer.label for answer in given],
        [answer.probabilities.get(answer.label) for answer in given],
        [answer.source for answer in given],
        [answer.rule and answer.rule.text for answer in given],
    ]
