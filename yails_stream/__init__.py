"""Online classifiers whose model is a short list of rules that people can read."""

from yails_stream.bexa import BEXAClassifier
from yails_stream.data.values import MAX_FEATURES, check_example, check_features, flatten
from yails_stream.errors import InputError, ModelFileError, RuleSyntaxError, UnknownRuleError
from yails_stream.paper.classifier import PaperClassifier
from yails_stream.precompiling import compile_kernels, kernels_are_cached
from yails_stream.profiles import ProfiledClassifier, Profiles
from yails_stream.rules.conditions import Condition, Contains, Interval, Known, ValueSet
from yails_stream.rules.explanations import Contribution, Explanation
from yails_stream.rules.parsing import parse_rule
from yails_stream.rules.reasons import Reason
from yails_stream.rules.rule import Rule
from yails_stream.rules.rule_set import RuleSet
from yails_stream.rules.traces import Trace
from yails_stream.yails.classifier import YAILSClassifier
from yails_stream.yails.forgetting import Forgotten
from yails_stream.yails.reading.answers import (
    SOURCES,
    Answer,
    Answered,
    AnsweredMany,
    RuleText,
    Score,
)
from yails_stream.yails.reading.features import Feature

__all__ = [
    "MAX_FEATURES",
    "SOURCES",
    "Answer",
    "Answered",
    "AnsweredMany",
    "BEXAClassifier",
    "Condition",
    "Contains",
    "Contribution",
    "Explanation",
    "Feature",
    "Forgotten",
    "InputError",
    "Interval",
    "Known",
    "ModelFileError",
    "PaperClassifier",
    "ProfiledClassifier",
    "Profiles",
    "Reason",
    "Rule",
    "RuleSet",
    "RuleSyntaxError",
    "RuleText",
    "Score",
    "Trace",
    "UnknownRuleError",
    "ValueSet",
    "YAILSClassifier",
    "check_example",
    "check_features",
    "compile_kernels",
    "flatten",
    "kernels_are_cached",
    "parse_rule",
]
