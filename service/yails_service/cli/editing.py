"""The commands that change a saved model. The file is replaced whole, or not at all."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from yails_service.cli import options
from yails_service.cli.commands.parameters import read_costs, read_params
from yails_service.cli.errors import CommandError, bad_arguments
from yails_service.cli.terminal import counted, print_table, printable, say

if TYPE_CHECKING:
    from yails_service.cli.commands.models import Saved
    from yails_stream import Rule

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
        found = _preview(text, saved)
    _show_rule(found)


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
        _preview(text, saved)
        added = saved.model.add_rule(text, before=before, note=note, author=author)
    _show_rule(added)


@rule.command()
def edit(
    path: options.ModelFile, rule_id: RuleId, text: Text, note: Note = None, author: Author = None
) -> None:
    """Give a rule another wording."""
    with _opened(path) as saved:
        _preview(text, saved)
        edited = saved.model.edit_rule(rule_id, text, note=note, author=author)
    _show_rule(edited)


@rule.command()
def pin(path: options.ModelFile, rule_id: RuleId) -> None:
    """Keep a learned rule in the scorecard as it is worded. Its points are still learned."""
    with _opened(path) as saved:
        pinned = saved.model.pin(rule_id)
    _show_rule(pinned)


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
        model = saved.model
    shares = model.feature_importances
    kinds = {feature.name: str(feature.kind) for feature in model.features}
    kinds |= dict.fromkeys(model.banned_features, "banned")
    names = sorted(kinds, key=lambda name: -shares.get(name, 0))
    rows = [[f"{shares.get(name, 0):.1%}", kinds[name], str(name)] for name in names]
    print_table(["Importance", "Kind", "Feature"], rows, text_column=2)


@feature.command("ban")
def ban_feature(path: options.ModelFile, name: Feature) -> None:
    """Keep a feature out of every answer, and out of all that is learned. Its rules sleep."""
    with _opened(path) as saved:
        _note_if_unknown(name, saved)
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
    from yails_service.cli.reading.cells import read_code

    with _opened(path) as saved:
        if not saved.knows_feature(name):
            raise CommandError(f"the model has no feature {name!r}, so nothing was forgotten.")
        # A shell cannot tell 7 from "7", and the model may hold either.
        meanings = dict.fromkeys([value, read_code(value)])
        removed = [saved.model.forget(name, meaning) for meaning in meanings]
        n_profiles = saved.profiled.profiles.forget(name, value) if saved.profiled else 0
    n_examples, n_rules = (sum(counts) for counts in zip(*removed, strict=True))
    print(f"Forgot {counted(n_examples, 'example')} and {counted(n_rules, 'rule')}.")
    if n_profiles:
        print(f"Took it out of {counted(n_profiles, 'profile')}.")


def configure(
    path: options.ModelFile, param: options.Params = None, cost: options.Costs = None
) -> None:
    """Change a saved model's costs or parameters, and print them all."""
    with _opened(path, save=bool(param or cost)) as (model, _):
        changes = read_params(param or (), model.params)
        if cost:
            kept = changes.get("costs", model.params["costs"]) or {}
            changes["costs"] = kept | read_costs(cost, model.classes)
        with bad_arguments():
            model.mutate(changes)
    for name, value in model.params.items():
        print(printable(f"{name} = {value!r}"))


@contextmanager
def _opened(path: Path, *, save: bool = True) -> Iterator["Saved"]:
    # These import the learner, which help should not wait for.
    from yails_service.cli.commands.models import load_model, save_model
    from yails_stream import InputError, RuleSyntaxError, UnknownRuleError

    saved = load_model(path)
    try:
        yield saved
    except (InputError, RuleSyntaxError, UnknownRuleError) as error:
        raise CommandError(str(error)) from None
    if save:
        save_model(saved, path)


def _preview(text: str, saved: "Saved") -> "Rule":
    """Point out a misspelt feature now: once a rule names it, the model knows it."""
    rule = saved.model.preview_rule(text)
    saved.check_rules([rule])
    for name in dict.fromkeys(condition.feature for condition in rule.conditions):
        _note_if_unknown(name, saved)
    return rule


def _note_if_unknown(name: object, saved: "Saved") -> None:
    if not saved.knows_feature(name):
        say(f"Note: the model has learned no feature {name!r}. Is it misspelt?")


def _show_rule(rule: "Rule") -> None:
    print(printable(f"{rule.id}  {rule}"))
    matches = f"It matches {counted(rule.support, 'remembered example')}"
    print(f"{matches}, and is right on {rule.consistency:.1%}." if rule.support else f"{matches}.")
