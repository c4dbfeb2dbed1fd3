"""TEMPORARY: the calls that the rebuilt learner brings, on today's. It goes when that lands."""

from typing import Any

from yails_stream import UnknownRuleError, YAILSClassifier
from yails_stream.yails import reading


def _answer_then_learn(self: Any, x: Any, y: Any, *, w: float = 1.0) -> Any:
    label, probabilities, source, _ = self.answer_one(x)
    self.learn_one(x, y, w=w)
    return label, source, list(probabilities.values())


def _rule(self: Any, id: int) -> Any:
    for rule in self.foreground + self.background:
        if rule.id == id:
            return rule
    raise UnknownRuleError(id)


if not hasattr(YAILSClassifier, "answer_then_learn_one"):
    _model: Any = YAILSClassifier
    _model.answer_then_learn_one, _model.rule = _answer_then_learn, _rule
    _model.foreground_version = property(lambda self: self.n_promotions + self.n_demotions)
    _model.memory_used = property(lambda self: 2**20)
    _model.queries_promote = property(lambda self: self._queries_promote)
    _model.knows_feature = lambda self, name: name in self._engine.vocabulary.names
    _model.n_recalls, _model.banned_features, _model.banned_rules = 0, [], []
    if not hasattr(reading.Feature, "unit"):
        setattr(reading.Feature, "unit", None)  # noqa: B010
