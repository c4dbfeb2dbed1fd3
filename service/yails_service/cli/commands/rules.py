"""`yails rules`."""

from collections.abc import Sequence
from pathlib import Path

from yails_service.cli.commands.models import load_model
from yails_service.cli.errors import CommandError
from yails_service.cli.terminal import counted, print_json, print_table, printable
from yails_stream import BEXAClassifier, Rule
from yails_stream.rules.json_form import rule_to_json
from yails_stream.rules.literals import read_bare


def run(path: Path, *, background: bool, distill: bool, as_json: bool) -> None:
    model = load_model(path)
    if distill:
        _show_distilled(model.distill(), as_json=as_json)
    elif as_json:
        sets = {
            "foreground": model.foreground,
            "background": model.background,
            "banned_rules": model.banned_rules,
        }
        listed = {name: list(map(rule_to_json, rules)) for name, rules in sets.items()}
        print_json({**listed, "banned_features": model.banned_features})
    else:
        _print_rules("Foreground", model.foreground, whole=background)
        print()
        if background:
            _print_rules("Background", model.background, whole=True)
        else:
            print(f"Background: {counted(model.n_background, 'rule')} (--all lists them)")
        if model.banned_rules:
            print()
            _print_rules("Banned", model.banned_rules, whole=background)
        if model.banned_features:
            print()
            print(printable(f"Banned features: {', '.join(map(str, model.banned_features))}"))


def export(path: Path, *, distill: bool, dialect: str | None, probability_of: str | None) -> None:
    """Print the frozen rules as SQL or, with no dialect, as JSON."""
    model = load_model(path)
    rules = (model.distill() if distill else model).freeze()
    label: object = probability_of
    if probability_of is not None and probability_of not in rules.classes:
        label = read_bare(probability_of)
    try:
        print(rules.to_sql(dialect, probability_of=label) if dialect else rules.to_json())
    except ValueError as error:
        raise CommandError(str(error)) from None


def _show_distilled(bexa: BEXAClassifier, *, as_json: bool) -> None:
    rules = bexa.rules_in_order
    if as_json:
        print_json({"rules": list(map(rule_to_json, rules)), "default_label": bexa.default_label})
    else:
        _print_rules("Distilled", rules, whole=True)
        if bexa.default_label is not None:
            print(printable(f"The first rule that fits decides. Otherwise: {bexa.default_label}"))


def _print_rules(title: str, rules: Sequence[Rule], *, whole: bool) -> None:
    print(f"{title}: {counted(len(rules), 'rule')}")
    if rules:
        rows = [
            [
                str(rule.id),
                f"{rule.support:,}",
                f"{rule.consistency:.1%}",
                f"{rule.lift:.1f}",
                (str(rule) if whole else rule.summary) + ("  [expert]" if rule.expert else ""),
            ]
            for rule in rules
        ]
        print_table(["Id", "Support", "Consistency", "Lift", "Rule"], rows, text_column=4)
