"""Overrule, configure or purge a saved model. The file is replaced whole, or not at all."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from yails_service.cli.commands.models import Saved, load_model, save_model
from yails_service.cli.commands.parameters import read_costs, read_params
from yails_service.cli.errors import CommandError
from yails_service.cli.terminal import counted, print_table, printable, say
from yails_stream import InputError, Rule, RuleSyntaxError, UnknownRuleError, YAILSClassifier


@contextmanager
def opened(path: Path, *, save: bool = True) -> Iterator[Saved]:
    saved = load_model(path)
    try:
        yield saved
    except (InputError, RuleSyntaxError, UnknownRuleError) as error:
        raise CommandError(str(error)) from None
    if save:
        save_model(saved, path)


def show_rule(rule: Rule) -> None:
    print(printable(f"{rule.id}  {rule}"))
    matches = f"It matches {counted(rule.support, 'remembered example')}"
    print(f"{matches}, and is right on {rule.consistency:.1%}." if rule.support else f"{matches}.")


def preview(text: str, saved: Saved) -> Rule:
    """Point out a misspelt feature now: once a rule names it, the model knows it."""
    rule = saved.model.preview_rule(text)
    saved.check_rules([rule])
    for feature in dict.fromkeys(condition.feature for condition in rule.conditions):
        note_if_unknown(feature, saved)
    return rule


def note_if_unknown(feature: object, saved: Saved) -> None:
    if not saved.knows_feature(feature):
        say(f"Note: the model has learned no feature {feature!r}. Is it misspelt?")


def list_features(model: YAILSClassifier) -> None:
    shares, banned = model.feature_importances, model.banned_features
    kinds = {feature.name: str(feature.kind) for feature in model.features}
    kinds |= dict.fromkeys(banned, "banned")
    names = sorted(kinds, key=lambda name: -shares.get(name, 0))
    rows = [[f"{shares.get(name, 0):.1%}", kinds[name], str(name)] for name in names]
    print_table(["Importance", "Kind", "Feature"], rows, text_column=2)


def forget(path: Path, feature: str, text: str) -> None:
    from yails_service.cli.reading.cells import read_code

    with opened(path) as saved:
        model = saved.model
        if not saved.knows_feature(feature):
            raise CommandError(f"the model has no feature {feature!r}, so nothing was forgotten.")
        # A shell cannot tell 7 from "7", and the model may hold either.
        removed = [model.forget(feature, value) for value in dict.fromkeys([text, read_code(text)])]
        n_profiles = saved.profiled.profiles.forget(feature, text) if saved.profiled else 0
    n_examples, n_rules = (sum(counts) for counts in zip(*removed, strict=True))
    print(f"Forgot {counted(n_examples, 'example')} and {counted(n_rules, 'rule')}.")
    if n_profiles:
        print(f"Took it out of {counted(n_profiles, 'profile')}.")


def configure(path: Path, params: Sequence[str], costs: Sequence[str]) -> None:
    with opened(path, save=bool(params or costs)) as (model, _):
        changes = read_params(params, model.params)
        if costs:
            kept = changes.get("costs", model.params["costs"]) or {}
            changes["costs"] = kept | read_costs(costs, model.classes)
        try:
            model.mutate(changes)
        except (ValueError, TypeError) as error:
            raise CommandError(str(error)) from None
    for name, value in model.params.items():
        print(printable(f"{name} = {value!r}"))
