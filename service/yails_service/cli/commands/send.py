"""`yails send`: teach a file to a running service, each row once however often it is run."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

from pydantic_core import to_json

from yails_service.cli.commands.parameters import read_costs, read_profiles
from yails_service.cli.commands.rows import nothing_to_learn, reading
from yails_service.cli.commands.send_batches import EventBatch, NumberedEvent, batches
from yails_service.cli.errors import CommandError, bad_arguments
from yails_service.cli.reading.batches import as_list
from yails_service.cli.reading.prefetching import prefetched
from yails_service.cli.reading.reader import Reader
from yails_service.cli.reading.roles import find_column, listed
from yails_service.cli.reading.source import Source
from yails_service.cli.terminal import counted, print_json, say
from yails_service.connection import Connection, RemoteError
from yails_service.schemas.models import ModelInfo

SECONDS_TO_ANSWER = 3.0


class RolledBackError(CommandError):
    """The service knows which rows it was sent, but not which of them an imported file holds."""

    def __init__(self, info: ModelInfo):
        run = f"--run after-{info['replaced_at']}"
        message = (
            f"model {info['name']!r} was rolled back or imported after it had learned rows of this "
            f"file, so it may lack them. From now on, add {run} to learn the whole file anew."
        )
        if n := info["n_learned"]:
            message += f" If its {n:,} events are this file's first rows, add {run} --skip {n}."
        super().__init__(message)


def run(
    source: Source,
    url: str,
    model: str,
    costs: Sequence[str],
    profile: Sequence[str],
    *,
    delay: str | None,
    create: bool,
    run_name: str,
    skip: int,
    as_json: bool,
) -> None:
    if (delay or profile or source.time) and not source.entity:
        raise CommandError("--time, --delay and --profile go with --entity.")
    if delay and delay.isdecimal():
        raise CommandError("give --delay as a span of time, such as 7d.")
    options = partial(_new_options, source, costs, profile, delay)
    info = _find_model(url, model, options if create else None)
    if source.entity:
        _check_profiles(info, options()["profiles"])
    elif profiles := info.get("profiles"):  # whose ids must be read as they are written
        source = replace(source, nominal=[*source.nominal, *profiles["entities"]])
    nominal, text = (info["params"].get(f"{kind}_attributes") or () for kind in ("nominal", "text"))
    _check_settings(info, [name for name in source.text if not find_column(name, text)], costs)
    reader = Reader(
        replace(source, declared_nominal=nominal, declared_text=text, classes=info["classes"])
    )
    events = islice(_events(reader), skip, None)
    totals = {"n": 0, "learned": 0, "duplicates": 0, "unlabelled": 0, "seq": info["seq"]}
    with closing(Connection(url, model)) as service, reading(reader, "Sending") as done:
        try:
            for batch in prefetched(batches(events, run_name)):
                # What a model has learned of a file is always its first rows.
                n_known = 0 if totals["learned"] else _count_known(service, batch, info)
                if n_known < len(batch.events):
                    receipt = _post(service, batch, n_known, reader)
                    totals["learned"] += receipt["learned"]
                    totals["duplicates"] += receipt["duplicates"]
                    totals["seq"] = receipt["seq"]
                totals["n"] += len(batch.events)
                totals["duplicates"] += n_known
                done(batch.numbers[-1])
        except RolledBackError:
            raise
        except (CommandError, KeyboardInterrupt):
            say(
                f"Stopped after {counted(totals['n'], 'row')}. "
                "Run the same command to go on: nothing is learned twice."
            )
            raise
        if not totals["n"] and not skip:
            raise nothing_to_learn(reader)

    totals["unlabelled"] = reader.unlabelled
    if reader.unlabelled and info.get("profiles"):
        say("Note: the model's profiles have not counted the rows with no label either.")
    if as_json:
        print_json(totals)
    else:
        known = f" It had learned {totals['duplicates']:,} before." if totals["duplicates"] else ""
        print(f"Model {model!r} learned {counted(totals['learned'], 'row')}.{known}")


def _find_model(url: str, model: str, options: Callable[[], Any] | None) -> ModelInfo:
    try:
        _check_address(url, model)
        with closing(Connection(url, model)) as service:
            if options and _is_missing(service):
                service.call("PUT", body=options())
            info: ModelInfo = service.call("GET")
    except RemoteError as error:
        advice = {
            None: "Is `yails serve` running there?",
            401: "Set YAILS_API_KEY.",
            404: "--create makes it.",
        }
        raise CommandError(f"{error}. {advice.get(error.status, '')}".strip()) from None
    except ValueError as error:
        raise CommandError(str(error)) from None
    if "params" not in info:
        raise CommandError(f"{url} answers, but not as a YAILS service.")
    return info


def _check_address(url: str, model: str) -> None:
    """A wrong address shows soon; a service that answers at all gets the usual patience."""
    with closing(Connection(url, model, retry_seconds=SECONDS_TO_ANSWER)) as service:
        try:
            service.call("GET")
        except RemoteError as error:
            if error.status is None:
                raise


def _is_missing(service: Connection) -> bool:
    try:
        service.call("GET")
    except RemoteError as error:
        return error.status == 404
    return False


def _new_options(
    source: Source, costs: Sequence[str], profile: Sequence[str], delay: str | None
) -> dict[str, Any]:
    """Under the file's own spelling. This also checks the file's head before a model is made."""
    reader = Reader(source)
    if next(iter(reader), None) is None:
        raise nothing_to_learn(reader)
    params = {
        "nominal_attributes": list(reader.roles.nominal) or None,
        "text_attributes": list(reader.roles.text) or None,
        "costs": read_costs(costs) or None,
    }
    profiles = read_profiles(source, reader.roles, profile)
    if profiles and delay:
        profiles["label_delay"] = delay
    return {"params": params} | ({"profiles": profiles} if profiles else {})


def _check_profiles(info: ModelInfo, wanted: dict[str, Any]) -> None:
    from yails_stream import Profiles  # which is slow to import, and spells each parameter one way

    with bad_arguments("the profiles: "):
        asked = wanted | Profiles(**{k: v for k, v in wanted.items() if k != "label_delay"}).params
    held = dict(info.get("profiles") or {})
    if others := [name for name in wanted if asked[name] != held.get(name)]:
        raise CommandError(
            f"model {info['name']!r} has no profiles with the same {listed(others)}. "
            "Leave those options out, or name a new model, with --create."
        )


def _check_settings(info: ModelInfo, missing_text: list[str], costs: Sequence[str]) -> None:
    """A model that was there before keeps its parameters, so these options must agree with them."""
    if missing_text:
        raise CommandError(
            f"model {info['name']!r} does not read {listed(missing_text)} as text. "
            "Name a new model, with --create."
        )
    if not read_costs(costs).items() <= dict(info["params"].get("costs") or {}).items():
        raise CommandError(f"model {info['name']!r} has other costs. PATCH it to change them.")


def _events(reader: Reader) -> Iterator[NumberedEvent]:
    for batch in reader:
        # Where the model does not know that a column holds codes, only text keeps them nominal.
        as_text = set(reader.roles.nominal).difference(reader.source.declared_nominal)
        weights = [1.0] * len(batch) if batch.weights is None else as_list(batch.weights)
        for number, x, y, w in zip(
            batch.numbers, batch.rows(), as_list(batch.labels), weights, strict=True
        ):
            for name in as_text:
                if isinstance(x.get(name), int | float):
                    x[name] = str(x[name])
            event = {"features": x, "label": y}
            yield number, to_json(event if w == 1 else event | {"weight": w})


def _count_known(service: Connection, batch: EventBatch, info: ModelInfo) -> int:
    """How many of the batch's first rows the model has learned."""

    def find(ids: list[str]) -> list[int | None]:
        try:
            seqs: list[int | None] = service.call("POST", "/find-batches", {"ids": ids})["seqs"]
        except RemoteError as error:
            raise CommandError(str(error)) from None
        if any(seq is not None and 0 < seq <= info["replaced_at"] for seq in seqs):
            raise RolledBackError(info)
        return seqs

    if find([batch.id]) != [None]:
        return len(batch.events)
    seqs = find(batch.ids_by_row())
    return max((n for n, seq in enumerate(seqs, 1) if seq is not None), default=0)


def _post(service: Connection, batch: EventBatch, first: int, reader: Reader) -> Any:
    try:
        return service.call("POST", "/learn-batch", batch.body(first))
    except RemoteError as error:
        if error.position is None:
            raise CommandError(str(error)) from None
        problem = str(error).removeprefix(f"at position {error.position}: ")
        place = reader.place(batch.numbers[first + error.position])
        raise CommandError(f"{place}: {problem}") from None
