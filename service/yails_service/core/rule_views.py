"""A model's rules in the shapes of the schemas, and as exports."""

from collections.abc import Sequence

from yails_service.core import validation
from yails_service.core.live_model import LiveModel
from yails_service.schemas.audit import PastForeground
from yails_service.schemas.rules import ChangedRule, Distilled, Novelty, Rules, base_of
from yails_stream import BEXAClassifier, PaperClassifier, Rule, RuleSet
from yails_stream.rules.json_form import rule_to_json


async def rules(live: LiveModel, most_background: int | None) -> Rules:
    state = live.state
    model = state.model

    def read() -> tuple[Rules, list[Rule]]:
        wanted = model.n_background if most_background is None else most_background
        background = model.best_background(wanted)
        reply: Rules = {
            "seq": state.seq,
            "base": None if isinstance(model, PaperClassifier) else base_of(model.freeze()),
            "foreground": list(map(rule_to_json, model.foreground)),
            "background": [],
            "n_background": len(background) if len(background) < wanted else model.n_background,
            "asleep_rules": [rule_to_json(rule) for rule in model.expert_rules if rule.asleep],
            "banned_rules": list(map(rule_to_json, model.banned_rules)),
            "banned_features": model.banned_features,
        }
        return reply, background

    reply, background = await live.scheduler.in_thread(read)

    def add(part: Sequence[Rule], _: int) -> None:
        reply["background"] += [rule_to_json(rule, cut=True) for rule in part]

    await live.scheduler.in_slices(background, add)
    return reply


def past_rules(past: PastForeground) -> Rules:
    return {
        **past,
        "base": None,
        "background": [],
        "n_background": 0,
        "asleep_rules": [],
        "banned_rules": [],
        "banned_features": [],
    }


def changed_rule(seq: int, rule: Rule, novelty: Novelty) -> ChangedRule:
    return {**rule_to_json(rule), "seq": seq, **novelty}


def novelty(live: LiveModel, rule: Rule) -> Novelty:
    """Ask before the rule is added, since that makes its features and its label known."""
    model = live.state.model
    features = dict.fromkeys(condition.feature for condition in rule.conditions)
    return {
        "unknown_features": live.state.unknown_features(features),
        "new_label": rule.label not in [*live.options.labels, *model.classes],
    }


def distilled(seq: int, summary: BEXAClassifier) -> Distilled:
    rules = summary.rules_in_order
    return {
        "seq": seq,
        "rules": list(map(rule_to_json, rules)),
        "n_conditions": sum(len(rule.conditions) for rule in rules),
        "default_label": summary.default_label,
    }


def to_sql(frozen: RuleSet, dialect: str, probability_of: str | None, table: str | None) -> str:
    """An expression, or with a `table`, whose name must need no quotes, a whole query."""
    label = None
    if probability_of is not None:
        label = validation.find_class(frozen.classes, probability_of, "probability_of")
    with validation.refusing():
        if table is None:
            return frozen.to_sql(dialect, probability_of=label)
        columns = [f"{frozen.to_sql(dialect)} AS yails_label"]
        if label is not None:
            columns.append(f"{frozen.to_sql(dialect, probability_of=label)} AS yails_probability")
    return "SELECT *,\n{}\nFROM {};\n".format(",\n".join(columns), table)
