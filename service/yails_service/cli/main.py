"""The commands and their options. Slow imports wait until a command runs, so help is quick."""

import atexit
import gc
import re
import sys
from enum import StrEnum
from functools import partial
from io import TextIOWrapper
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option
from typer.core import TyperGroup

from yails_service.cli import editing, options
from yails_service.cli.errors import CommandError
from yails_service.cli.reading.source import Source
from yails_service.cli.terminal import say


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except CommandError as error:
            say(f"Error: {error}")
            raise typer.Exit(1) from None


app = typer.Typer(
    cls=_Commands,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode="markdown",
    context_settings={"help_option_names": ["-h", "--help"]},
)


class Peer(StrEnum):
    TREE = "tree"
    ADAPTIVE_TREE = "adaptive-tree"
    FOREST = "forest"


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"yails-stream {version('yails-stream')}")
        raise typer.Exit


def _delay(text: str) -> str:
    if not re.fullmatch(r"[0-9]+|[0-9]+(\.[0-9]+)?[smhdw]", text):
        raise typer.BadParameter("expected a number of rows, or a span such as 15m, 1h, 7d or 2w")
    return text


@app.callback()
def main(
    context: typer.Context,
    version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Learn readable rules from a stream of examples."""
    if isinstance(sys.stdout, TextIOWrapper):  # a rule may hold letters that the locale lacks
        sys.stdout.reconfigure(errors="backslashreplace")
    # Imports make a great many objects that last. Searching them for garbage, again and again
    # and once more at exit, would take a third of a short command's time.
    context.call_on_close(partial(gc.set_threshold, *gc.get_threshold()))
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)


@app.command()
def serve(
    host: Annotated[str | None, Option(help="Address to listen on. Default: 127.0.0.1")] = None,
    port: Annotated[int | None, Option(help="Port to listen on. Default: 8000")] = None,
    database: Annotated[
        str | None, Option(metavar="URL", help="SQLite or PostgreSQL. Default: sqlite:///yails.db")
    ] = None,
    demo: Annotated[
        bool, Option("--demo", help="Feed a drifting stream to a throw-away model.")
    ] = False,
) -> None:
    """Run the HTTP service and its dashboard.

    Every setting is also a `YAILS_*` environment variable, such as `YAILS_API_KEY`.
    """
    from yails_service.cli.commands.serve import run

    run(host=host, port=port, database=database, demo=demo or None)


@app.command()
def evaluate(
    path: options.DataFile,
    label: options.Label,
    as_json: options.AsJson = False,
    save: Annotated[
        Path | None, Option(metavar="MODEL", dir_okay=False, help="Save the trained model here.")
    ] = None,
    start: Annotated[
        Path | None,
        Option(
            "--from", metavar="MODEL", exists=True, dir_okay=False, help="Go on from a saved model."
        ),
    ] = None,
    compare: Annotated[
        list[Peer] | None, Option(help="A model of River's to score too. Repeat for more.")
    ] = None,
    param: options.Params = None,
    cost: options.Costs = None,
    delay: Annotated[
        str | None,
        Option(
            metavar="ROWS|SPAN",
            parser=_delay,
            help="Learn each label this many rows late or, with --time, this long after its "
            "event, such as 7d.",
        ),
    ] = None,
    paper: Annotated[bool, Option("--paper", help="Learn as published in 1993.")] = False,
    time: options.Time = None,
    entity: options.Entity = None,
    amount: options.Amount = None,
    profile: options.Profile = None,
    nominal: options.Nominal = None,
    text: options.Text = None,
    weight: options.Weight = None,
    ignore: options.Ignore = None,
    unknown: options.Unknown = None,
    no_header: options.NoHeader = False,
    sheet: options.Sheet = None,
    format: options.FileFormat = None,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    date_format: options.DateFormat = None,
    encoding: options.FileEncoding = "utf-8",
) -> None:
    """Score a model on a file: predict each row, then learn it."""
    from yails_service.cli.commands.evaluate import run

    source = Source.from_options(locals())
    run(
        source,
        param or (),
        cost or (),
        compare or (),
        profile or (),
        paper=paper,
        delay=delay,
        start=start,
        save=save,
        as_json=as_json,
    )


@app.command()
def send(
    path: options.DataFile,
    label: options.Label,
    url: Annotated[
        str, Option(envvar="YAILS_URL", help="The service. Its key is read from `YAILS_API_KEY`.")
    ] = "http://127.0.0.1:8000",
    model: Annotated[str, Option(metavar="NAME", help="The model that learns.")] = "default",
    create: Annotated[bool, Option("--create", help="Create the model if it is new.")] = False,
    cost: options.Costs = None,
    run_name: Annotated[
        str,
        Option("--run", metavar="NAME", help="Under a new name, the same rows are learned anew."),
    ] = "",
    skip: Annotated[
        int, Option(metavar="ROWS", min=0, help="Leave out this many of the first labelled rows.")
    ] = 0,
    as_json: options.AsJson = False,
    time: options.Time = None,
    entity: options.Entity = None,
    amount: options.Amount = None,
    profile: options.Profile = None,
    delay: Annotated[
        str | None,
        Option(metavar="SPAN", help="How long after its event the profiles count a label."),
    ] = None,
    nominal: options.Nominal = None,
    text: options.Text = None,
    weight: options.Weight = None,
    ignore: options.Ignore = None,
    unknown: options.Unknown = None,
    no_header: options.NoHeader = False,
    sheet: options.Sheet = None,
    format: options.FileFormat = None,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    date_format: options.DateFormat = None,
    encoding: options.FileEncoding = "utf-8",
) -> None:
    """Teach a file to a running service. Running it again learns nothing twice."""
    from yails_service.cli.commands.send import run

    source = Source.from_options(locals())
    run(
        source,
        url,
        model,
        cost or (),
        profile or (),
        delay=delay,
        create=create,
        run_name=run_name,
        skip=skip,
        as_json=as_json,
    )


@app.command()
def predict(
    model: options.ModelFile,
    path: options.DataFile,
    keep: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="A column to copy to the output. Repeat for more."),
    ] = None,
    explain: Annotated[
        bool, Option("--explain", help="Add each answer's probability, source and rule.")
    ] = False,
    reasons: Annotated[
        int | None,
        Option(metavar="N", min=1, max=1000, help="Add each answer's N strongest reasons."),
    ] = None,
    target: Annotated[
        str | None,
        Option(
            metavar="LABEL",
            help="The class that the reasons are for. Default: the rare class, or else the answer.",
        ),
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON Lines.")] = False,
    unknown: options.Unknown = None,
    no_header: options.NoHeader = False,
    sheet: options.Sheet = None,
    format: options.FileFormat = None,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    date_format: options.DateFormat = None,
    encoding: options.FileEncoding = "utf-8",
) -> None:
    """Print a saved model's answer to each row of a file, as CSV."""
    if target is not None and reasons is None:
        raise CommandError("--target goes with --reasons")
    from yails_service.cli.commands.predict import run

    source = Source.from_options(locals())
    run(model, source, explain=explain, n_reasons=reasons, target=target, as_json=as_json)


@app.command()
def rules(
    model: options.ModelFile,
    dialect: Annotated[
        str | None, Argument(help="With --sql: sqlite (the default), postgres, duckdb or spark.")
    ] = None,
    background: Annotated[
        bool, Option("--all", help="List the background rules too, and long lists whole.")
    ] = False,
    distill: Annotated[
        bool, Option("--distill", help="Take the few rules that BEXA finds in the model's window.")
    ] = False,
    max_rules: Annotated[
        int | None, Option(metavar="N", min=1, help="Fit a scorecard of at most N rules anew.")
    ] = None,
    monotone: Annotated[
        list[str] | None,
        Option(
            metavar="FEATURE=SIGN",
            help="Fit one anew in which the rare or second class only rises (+1) or only falls "
            "(-1) with this feature. Repeat for more.",
        ),
    ] = None,
    path: Annotated[
        Path | None,
        Option(
            "--validate",
            metavar="FILE",
            exists=True,
            dir_okay=False,
            help="Compare what each rule states with what it delivers on this file.",
        ),
    ] = None,
    label: Annotated[
        str | None, Option(metavar="COLUMN", help="With --validate: the column of true labels.")
    ] = None,
    sql: Annotated[bool, Option("--sql", help="Print the frozen rules as SQL.")] = False,
    probability_of: Annotated[
        str | None, Option(metavar="LABEL", help="Make the SQL give this class's probability.")
    ] = None,
    frozen: Annotated[bool, Option("--frozen", help="Print the frozen rules as JSON.")] = False,
    as_json: options.AsJson = False,
    unknown: options.Unknown = None,
    no_header: options.NoHeader = False,
    sheet: options.Sheet = None,
    format: options.FileFormat = None,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    date_format: options.DateFormat = None,
    encoding: options.FileEncoding = "utf-8",
) -> None:
    """List a saved model's rules, fit its scorecard anew, validate the rules or export them."""
    if not sql and (dialect is not None or probability_of is not None):
        raise CommandError("a dialect and --probability-of go with --sql")
    if (sql and (frozen or as_json)) or ((sql or frozen) and (background or path)):
        raise CommandError("--sql and --frozen each print one thing; leave the other options out")
    if (path is None) != (label is None):
        raise CommandError("--validate FILE and --label COLUMN go together")
    is_fitted = max_rules is not None or bool(monotone)
    if is_fitted and distill:
        raise CommandError("--max-rules and --monotone fit a scorecard, and --distill a list")
    if background and (is_fitted or path):
        raise CommandError("--all does not go with --max-rules, --monotone or --validate")
    source = Source.from_options(locals()) if path else None
    from yails_service.cli.commands import rules as command
    from yails_service.cli.commands.models import load_model

    saved = load_model(model)
    loaded = saved.model
    freeze = partial(
        command.freeze, loaded, distill=distill, max_rules=max_rules, monotone=monotone or ()
    )
    if source:
        from yails_service.cli.commands import validation

        validation.run(saved, freeze(), source, as_json=as_json)
    elif sql or frozen:
        dialect = (dialect or "sqlite") if sql else None
        command.export(saved, freeze(), dialect=dialect, probability_of=probability_of)
    elif is_fitted:
        command.show_fitted(saved, freeze(), as_json=as_json)
    elif distill:
        command.show_distilled(loaded.distill(), as_json=as_json)
    else:
        command.show_model(saved, background=background, as_json=as_json)


app.add_typer(editing.rule, name="rule")
app.add_typer(editing.feature, name="feature")
app.command()(editing.forget)
app.command()(editing.configure)
