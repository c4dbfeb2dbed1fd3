"""`yails rules`."""

from collections.abc import Sequence
from dataclasses import replace

from yails_service.cli.commands.models import Saved
from yails_service.cli.commands.parameters import read_signs
from yails_service.cli.commands.rule_tables import print_rules
from yails_service.cli.errors import bad_arguments
from yails_service.cli.terminal import counted, print_json, printable
from yails_service.schemas.rules import base_of
from yails_stream import BEXAClassifier, PaperClassifier, Rule, RuleSet, YAILSClassifier
from yails_stream.profiles import sql_comment
from yails_stream.rules.json_form import rule_to_json
from yails_stream.rules.literals import format_value, read_bare


def freeze(
    model: YAILSClassifier, *, distill: bool, max_rules: int | None, monotone: Sequence[str]
) -> RuleSet:
    if distill:
        return model.distill().freeze()
    with bad_arguments():
        return model.freeze(max_rules, read_signs(monotone) or None)


def export(
    saved: Saved, rules: RuleSet, *, dialect: str | None, probability_of: str | None
) -> None:
    """Print the frozen rules as SQL or, with no dialect, as JSON."""
    label: object = probability_of
    if probability_of is not None and probability_of not in rules.classes:
        label = read_bare(probability_of)
    with bad_arguments():
        text = rules.to_sql(dialect, probability_of=label) if dialect else rules.to_json()
    print(sql_comment(saved.definitions_in(rules.rules)) + text if dialect else text)


def show_model(saved: Saved, *, background: bool, as_json: bool) -> None:
    model = saved.model
    scorecard = None if isinstance(model, PaperClassifier) else model.freeze()
    asleep = [rule for rule in model.expert_rules if rule.asleep]
    if as_json:
        sets = {
            "foreground": model.foreground,
            "background": model.background,
            "asleep_rules": asleep,
            "banned_rules": model.banned_rules,
        }
        listed = {name: list(map(rule_to_json, rules)) for name, rules in sets.items()}
        base = None if scorecard is None else base_of(scorecard)
        print_json({"base": base, **listed, "banned_features": model.banned_features})
        return
    _print_titled("Foreground", model.foreground, whole=background)
    if scorecard is not None and scorecard.classes:
        _print_how_to_read(scorecard)
    _print_derived(saved, model.foreground)
    print()
    if background:
        _print_titled("Background", model.background, whole=True)
        if scorecard is not None:
            print("These add points too, most for the label after THEN. None decides alone.")
    else:
        print(f"Background: {counted(model.n_background, 'rule')} (--all lists them)")
    if asleep:
        print()
        _print_titled("Asleep until a ban is lifted", asleep, whole=background)
    if model.banned_rules:
        print()
        banned = [replace(rule, points=None) for rule in model.banned_rules]  # they add none now
        _print_titled("Banned", banned, whole=background)
    if model.banned_features:
        print()
        print(printable(f"Banned features: {', '.join(map(str, model.banned_features))}"))


def show_fitted(saved: Saved, rules: RuleSet, *, as_json: bool) -> None:
    """The model does not hold these rules, so their ids are not printed."""
    if as_json:
        print_json({"base": base_of(rules), "foreground": list(map(rule_to_json, rules.rules))})
    else:
        print("\n".join(map(printable, str(rules).split("\n"))))
        _print_derived(saved, rules.rules)


def show_distilled(bexa: BEXAClassifier, *, as_json: bool) -> None:
    rules = bexa.rules_in_order
    if as_json:
        print_json({"rules": list(map(rule_to_json, rules)), "default_label": bexa.default_label})
    else:
        _print_titled("Distilled", rules, whole=True)
        if bexa.default_label is not None:
            print(printable(f"The first rule that fits decides. Otherwise: {bexa.default_label}"))


def _print_titled(title: str, rules: Sequence[Rule], *, whole: bool) -> None:
    print(f"{title}: {counted(len(rules), 'rule')}")
    print_rules(rules, whole=whole)


def _print_how_to_read(scorecard: RuleSet) -> None:
    base = (f"{points:+.2f} {format_value(label)}" for label, points in scorecard.base.items())
    print(printable(f"Base: {', '.join(base)}"))
    print("Each class starts at its base, and every rule that a row meets adds points (log-odds).")
    if any(rule.expert for rule in scorecard.rules):
        print("But the first expert's rule that a row meets decides outright.")


def _print_derived(saved: Saved, rules: Sequence[Rule]) -> None:
    if definitions := saved.definitions_in(rules):
        print("\nDerived from earlier events:")
        for name, definition in definitions.items():
            print(printable(f"  {name}: {definition}"))
