"""Releases in the shapes of the schemas."""

from datetime import UTC, datetime
from typing import Any

from yails_service.core.releases import Release
from yails_service.core.state import State
from yails_service.metrics import Scoreboard
from yails_service.schemas.releases import (
    ClassPair,
    ComparedRelease,
    DifferencesInfo,
    ReleasedRule,
    ReleaseInfo,
    Spans,
)
from yails_service.schemas.rules import base_of
from yails_stream.rules.json_form import rule_to_json


def info(state: State, release: Release) -> ReleaseInfo:
    costs: dict[Any, float] = release.rules.costs
    figures = release.settle()
    return {
        "id": release.id,
        "seq": release.seq,
        "time": datetime.fromtimestamp(release.time, UTC),
        "note": release.note,
        "author": release.author,
        "served": release is state.releases.served,
        "scored": any(release is each for each in state.releases.scored),
        "redacted": release.redacted,
        "derived_features": release.derived,
        "base": base_of(release.rules),
        "costs": [{"label": label, "cost": cost} for label, cost in costs.items()],
        "rules": [_rule(release, position) for position in range(len(release.rules))],
        "metrics": _spans(figures.own, release),
        "live_metrics": _spans(figures.live, release),
    }


def compared(state: State, id: int, to: int | None = None) -> ComparedRelease:
    release = state.releases.get(id)
    later = state.model.freeze() if to is None else state.releases.get(to, "to").rules
    found = later.differences_from(release.rules)
    differences: DifferencesInfo = {
        "to": to,
        "added": list(map(rule_to_json, found.added)),
        "removed": list(map(rule_to_json, found.removed)),
        "changed": [
            {"before": rule_to_json(a), "after": rule_to_json(b)} for a, b in found.changed
        ],
        "reordered": found.reordered,
        "base": _pairs(found.base),
        "costs": _pairs(found.costs),
    }
    return {**info(state, release), "differences": differences}


def _rule(release: Release, position: int) -> ReleasedRule:
    n_matched, n_right = release.figures.n_matched[position], release.figures.n_right[position]
    return {
        **rule_to_json(release.rules.rules[position]),
        "n_matched": n_matched,
        "n_right": n_right,
        "stated": release.rules.stated(position),
        "delivered": n_right / n_matched if n_matched else None,
    }


def _spans(board: Scoreboard, release: Release) -> Spans:
    classes = release.rules.classes
    return {
        "recent": board.scores("recent", classes),
        "lifetime": board.scores("lifetime", classes),
    }


def _pairs(by_label: dict[Any, tuple[float | None, float | None]]) -> list[ClassPair]:
    return [{"label": label, "before": a, "after": b} for label, (a, b) in by_label.items()]
