"""A model's rules in the shapes of the schemas, and as exports."""

import asyncio
from collections.abc import Sequence

from yails_service.core import validation
from yails_service.core.live_model import LiveModel
from yails_service.schemas.audit import PastForeground
from yails_service.schemas.rules import ChangedRule, Distilled, Novelty, Rules
from yails_stream import BEXAClassifier, Rule, RuleSet
from yails_stream.rules.json_form import rule_to_json


async def rules(live: LiveModel, most_background: int | None) -> Rules:
    state = live.state
    model = state.model

    def read() -> tuple[Rules, list[Rule]]:
        wanted = model.n_background if most_background is None else most_background
        background = model.best_background(wanted)
        reply: Rules = {
            "seq": state.seq,
            "foreground": list(map(rule_to_json, model.foreground)),
            "background": [],
            "n_background": len(background) if len(background) < wanted else model.n_background,
            "banned_rules": list(map(rule_to_json, model.banned_rules)),
            "banned_features": model.banned_features,
        }
        return reply, background

    reply, background = await live.share.in_thread(read)

    def add(part: Sequence[Rule], _: int) -> None:
        reply["background"] += [rule_to_json(rule, cut=True) for rule in part]

    await live.share.in_slices(background, add)
    return reply


def past_rules(past: PastForeground) -> Rules:
    return {**past, "background": [], "n_background": 0, "banned_rules": [], "banned_features": []}


def changed_rule(seq: int, rule: Rule, novelty: Novelty) -> ChangedRule:
    return {**rule_to_json(rule), "seq": seq, **novelty}


def novelty(live: LiveModel, rule: Rule) -> Novelty:
    """Ask before the rule is added, since that makes its features and its label known."""
    model = live.state.model
    features = dict.fromkeys(condition.feature for condition in rule.conditions)
    return {
        "unknown_features": [name for name in features if not model.knows_feature(name)],
        "new_label": rule.label not in (live.options.classes or model.classes),
    }


def distilled(seq: int, summary: BEXAClassifier) -> Distilled:
    rules = summary.rules_in_order
    return {
        "seq": seq,
        "rules": list(map(rule_to_json, rules)),
        "n_conditions": sum(len(rule.conditions) for rule in rules),
        "default_label": summary.default_label,
    }


async def export_json(live: LiveModel) -> tuple[int, str]:
    seq, frozen = await _freeze(live)
    return seq, await asyncio.to_thread(frozen.to_json)


async def export_sql(live: LiveModel, dialect: str, spelling: str | None) -> tuple[int, str]:
    seq, frozen = await _freeze(live)
    label = (
        None
        if spelling is None
        else validation.find_class(frozen.classes, spelling, "probability_of")
    )
    with validation.refusing():
        return seq, await asyncio.to_thread(frozen.to_sql, dialect, probability_of=label)


async def _freeze(live: LiveModel) -> tuple[int, RuleSet]:
    state = live.state
    return await live.share.in_thread(lambda: (state.seq, state.model.freeze()))
