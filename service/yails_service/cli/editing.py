"""The commands that change a saved model."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from yails_service.cli import options
from yails_service.cli.errors import reported

if TYPE_CHECKING:
    from yails_service.cli.commands.models import Saved

Text = Annotated[str, Argument(metavar="RULE", help="Such as 'IF amount > 500 THEN fraud'.")]
RuleId = Annotated[int, Argument(metavar="ID", help="As `yails rules` lists it.")]
Feature = Annotated[str, Argument(metavar="FEATURE")]
Before = Annotated[
    int | None, Option(metavar="ID", help="Decide just before this expert's rule, and not last.")
]
Note = Annotated[str | None, Option(help="Why the rule is there.")]
Author = Annotated[str | None, Option(help="Who wrote it.")]

rule = typer.Typer(no_args_is_help=True, help="Add, pin, change or ban a saved model's rules.")
feature = typer.Typer(no_args_is_help=True, help="List or ban a saved model's features.")


@rule.command()
def preview(path: options.ModelFile, text: Text) -> None:
    """Show how a rule does on the examples that the model remembers. Nothing changes."""
    with _opened(path, save=False) as saved:
        found = _work().preview(text, saved)
    _work().show_rule(found)


@rule.command()
def add(
    path: options.ModelFile,
    text: Text,
    before: Before = None,
    note: Note = None,
    author: Author = None,
) -> None:
    """Add an expert's rule, which decides before any learned one."""
    with _opened(path) as saved:
        _work().preview(text, saved)
        added = saved.model.add_rule(text, before=before, note=note, author=author)
    _work().show_rule(added)


@rule.command()
def edit(
    path: options.ModelFile, rule_id: RuleId, text: Text, note: Note = None, author: Author = None
) -> None:
    """Give a rule another wording."""
    with _opened(path) as saved:
        _work().preview(text, saved)
        edited = saved.model.edit_rule(rule_id, text, note=note, author=author)
    _work().show_rule(edited)


@rule.command()
def pin(path: options.ModelFile, rule_id: RuleId) -> None:
    """Keep a learned rule in the scorecard as it is worded. Its points are still learned."""
    with _opened(path) as saved:
        pinned = saved.model.pin(rule_id)
    _work().show_rule(pinned)


@rule.command()
def unpin(path: options.ModelFile, rule_id: RuleId) -> None:
    """Let learning reword or demote a pinned rule again."""
    with _opened(path) as saved:
        saved.model.unpin(rule_id)


@rule.command()
def move(path: options.ModelFile, rule_id: RuleId, before: Before = None) -> None:
    """Give an expert's rule another place in the order."""
    with _opened(path) as saved:
        saved.model.move_rule(rule_id, before=before)


@rule.command()
def remove(path: options.ModelFile, rule_id: RuleId) -> None:
    """Remove a rule. A learned one may be learned again."""
    with _opened(path) as saved:
        saved.model.remove_rule(rule_id)


@rule.command("ban")
def ban_rule(path: options.ModelFile, rule_id: RuleId) -> None:
    """Remove a rule, and keep it from being learned again."""
    with _opened(path) as saved:
        saved.model.ban_rule(rule_id)


@rule.command("allow")
def allow_rule(path: options.ModelFile, rule_id: RuleId) -> None:
    """Lift a rule's ban."""
    with _opened(path) as saved:
        saved.check_rules(rule for rule in saved.model.banned_rules if rule.id == rule_id)
        saved.model.allow_rule(rule_id)


@feature.command("list")
def list_features(path: options.ModelFile) -> None:
    """List the features, the most important first."""
    with _opened(path, save=False) as saved:
        _work().list_features(saved.model)


@feature.command("ban")
def ban_feature(path: options.ModelFile, name: Feature) -> None:
    """Keep a feature out of every answer, and out of all that is learned. Its rules sleep."""
    with _opened(path) as saved:
        _work().note_if_unknown(name, saved)
        saved.model.ban_feature(name)


@feature.command("allow")
def allow_feature(path: options.ModelFile, name: Feature) -> None:
    """Lift a feature's ban, and wake its rules."""
    with _opened(path) as saved:
        saved.model.allow_feature(name)


def forget(
    path: options.ModelFile, name: Feature, value: Annotated[str, Argument(metavar="VALUE")]
) -> None:
    """Remove the examples and rules that hold a value, such as a customer's address."""
    with reported():
        _work().forget(path, name, value)


def configure(
    path: options.ModelFile, param: options.Params = None, cost: options.Costs = None
) -> None:
    """Change a saved model's costs or parameters, and print them all."""
    with reported():
        _work().configure(path, param or (), cost or ())


@contextmanager
def _opened(path: Path, *, save: bool = True) -> Iterator["Saved"]:
    with reported(), _work().opened(path, save=save) as saved:
        yield saved


def _work() -> ModuleType:
    """It imports the learner, which help should not wait for."""
    from yails_service.cli.commands import editing

    return editing
