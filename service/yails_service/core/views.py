"""The library's objects in the shapes of the schemas."""

import math
from functools import partial

from yails_service.core.live_model import LiveModel
from yails_service.core.releases import Release
from yails_service.core.state import State
from yails_service.schemas.metrics import Metrics
from yails_service.schemas.models import ModelInfo
from yails_service.schemas.rules import LONGEST_RULE_TEXT, ExplanationInfo, ReasonInfo
from yails_service.schemas.traffic import Prediction, Query
from yails_service.schemas.values import Features, without
from yails_service.settings import Settings
from yails_stream import Explanation, Reason, RuleText
from yails_stream.rules.json_form import condition_to_json, rule_to_json

MOST_SUMMARIES = 256

_cut_condition = partial(condition_to_json, cut=True)


def prediction(state: State, features: Features) -> Prediction:
    label, probabilities, source, rule = state.model.answer_one(features)
    reply: Prediction = {
        "label": label,
        "probabilities": [{"label": key, "probability": p} for key, p in probabilities.items()],
        "source": source,
        "rule": {"id": rule.id, "text": _brief(state, rule)} if rule else None,
        "seq": state.seq,
    }
    if unknown := state.unknown_features(features):
        reply["unknown_features"] = unknown
    if state.releases.served:
        _serve(state, state.releases.served, features, reply)
    return reply


def _serve(state: State, release: Release, features: Features, reply: Prediction) -> None:
    """Put the release's answer in the live model's place, unless an expert's rule has decided."""
    reply["release"] = release.id
    if unknown := [f for f in reply.pop("unknown_features", ()) if f not in release.features]:
        reply["unknown_features"] = unknown
    if reply["source"] != "expert":
        allowed = without(features, state.model.banned_features)
        reply["label"], odds, reply["source"], rule = release.answer(allowed)
        reply["probabilities"] = [{"label": key, "probability": p} for key, p in odds.items()]
        reply["rule"] = {"id": rule.id, "text": rule.text} if rule else None


def _brief(state: State, rule: RuleText) -> str:
    if len(rule.text) <= LONGEST_RULE_TEXT:
        return rule.text
    if rule.text not in state.summaries:
        if len(state.summaries) == MOST_SUMMARIES:
            state.summaries.clear()
        state.summaries[rule.text] = state.model.rule(rule.id).summary
    return state.summaries[rule.text]


def explained_prediction(state: State, query: Query) -> Prediction:
    """With the reasons, the explanation or both, as the query asks."""
    features, target, release = query["features"], query.get("target"), state.releases.served
    reply = prediction(state, features)
    # A release may hold experts' rules too, so only the live model can tell whose has decided.
    if release and state.model.answer_one(features).source != "expert":
        allowed = without(features, state.model.banned_features)
        explanation = release.rules.explain_one(allowed, target)
    else:
        explanation = state.model.explain_one(features, target)
    if (n_reasons := query.get("reasons")) is not None:
        reply["target"] = explanation.target
        reply["reasons"] = list(map(_reason, explanation.reasons[:n_reasons]))
    if query.get("explain"):
        reply["explanation"] = _explanation(explanation)
    return reply


def _reason(reason: Reason) -> ReasonInfo:
    feature, value, points, text = reason
    return {"feature": feature, "value": value, "points": points, "text": text}


def _explanation(explanation: Explanation) -> ExplanationInfo:
    return {
        "text": str(explanation),
        "target": explanation.target,
        "rival": explanation.rival,
        "base": explanation.base if math.isfinite(explanation.base) else None,
        "reasons": list(map(_reason, explanation.reasons)),
        "withheld": explanation.withheld,
        "contributions": [
            {
                "rule": rule_to_json(contribution.rule, cut=True),
                "points": contribution.points,
                "matching_score": contribution.matching_score,
                "share": contribution.share,
                "met": list(map(_cut_condition, contribution.met)),
                "failed": list(map(_cut_condition, contribution.failed)),
                "unknown": list(map(_cut_condition, contribution.unknown)),
            }
            for contribution in explanation.contributions
        ],
    }


def metrics(state: State) -> Metrics:
    scoreboard, classes = state.scoreboard, state.model.classes
    lifetime = scoreboard.scores("lifetime", classes)
    # A label that only experts have written is no class to be scored.
    written = {rule["label"] for rule in state.history.foreground if rule["expert"]}
    lifetime["per_class"] = [
        c for c in lifetime["per_class"] if c["n"] or c["label"] not in written
    ]
    return {
        "recent": scoreboard.scores("recent", [each["label"] for each in lifetime["per_class"]]),
        "lifetime": lifetime,
        "history": scoreboard.history(),
        "n_unscored": max(0, state.model.n_learned - scoreboard.n),
        "n_promotions": state.history.moves[0],
        "n_demotions": state.history.moves[1],
    }


def model_info(live: LiveModel, settings: Settings) -> ModelInfo:
    state, options = live.state, live.options
    model = state.model
    return {
        "name": live.name,
        "uid": options.uid,
        "replaced_at": options.replaced_at,
        "params": model.params,
        "seq": state.seq,
        "n_learned": model.n_learned,
        "classes": list(dict.fromkeys([*(options.classes or ()), *model.classes])),
        "declared_classes": options.classes,
        "outcomes": options.outcomes,
        "default_label": options.default_label,
        "label_wait_seconds": options.label_wait_seconds or settings.query_ttl_seconds,
        "follows": options.follows,
        "followers": sorted(options.followers),
        "n_passed_over": state.n_passed_over,
        "serve": state.releases.served_id,
        "profiles": state.profiling.options,
        "derived_features": state.profiling.definitions,
        "features": [
            {
                "name": str(feature.name),
                "kind": feature.kind,
                "categories": list(feature.categories),
                "minimum": feature.minimum,
                "maximum": feature.maximum,
                "unit": feature.unit,
                "n_categories": feature.n_categories,
                "is_count": feature.is_count,
            }
            for feature in model.features
        ],
        "feature_importances": {
            str(name): share for name, share in model.feature_importances.items()
        },
        "metrics": metrics(state),
    }
