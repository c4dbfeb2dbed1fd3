"""Rules as tables for people."""

from collections.abc import Sequence

from yails_service.cli.terminal import print_table
from yails_stream import Rule
from yails_stream.rules.literals import format_value


def print_rules(rules: Sequence[Rule], *, whole: bool) -> None:
    rows = [
        [str(rule.id), f"{rule.support:,}", f"{rule.consistency:.1%}", f"{rule.lift:.1f}"]
        for rule in rules
    ]
    print_beside_rules(["Id", "Support", "Consistency", "Lift"], rows, rules, whole=whole)


def print_beside_rules(
    header: list[str], rows: Sequence[list[str]], rules: Sequence[Rule], *, whole: bool
) -> None:
    """Each row holds some figures of one rule."""
    if rules:
        worded = [[*row, wording(rule, whole)] for row, rule in zip(rows, rules, strict=True)]
        print_table([*header, "Rule"], worded, text_column=len(header))


def wording(rule: Rule, whole: bool = False) -> str:
    """A rule with points has no THEN, since it does not give the answer."""
    if rule.points is None:
        return (str(rule) if whole else rule.summary) + _tags(rule)
    premise = " AND ".join(str(each) if whole else each.summary for each in rule.conditions)
    return f"{rule.points:+.2f} {format_value(rule.label)}  IF {premise}{_tags(rule)}"


def _tags(rule: Rule) -> str:
    flags = [flag for flag in ("expert", "pinned", "asleep") if getattr(rule, flag)]
    signed = ": ".join(filter(None, (rule.author, rule.note)))
    return (f"  [{', '.join(flags)}]" if flags else "") + (f"  ({signed})" if signed else "")
