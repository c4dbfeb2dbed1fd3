"""Checks that need no store. Whatever passes them cannot stop a replay."""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from pydantic import TypeAdapter, ValidationError
from pydantic_core import PydanticSerializationError, to_json
from typing_extensions import TypedDict

from yails_service.core.profiling import Profiling
from yails_service.errors import DamagedError, InvalidError, NotFoundError, UnloadableError
from yails_service.schemas.models import ProfileOptions
from yails_service.schemas.releases import ReleaseDraft
from yails_service.schemas.values import Label, label_text
from yails_service.settings import Settings
from yails_stream import (
    InputError,
    ModelFileError,
    ProfiledClassifier,
    Rule,
    RuleSet,
    RuleSyntaxError,
    UnknownRuleError,
    YAILSClassifier,
)
from yails_stream.profiles import read_model
from yails_stream.profiles.profiles import DEFAULT_MEGABYTES
from yails_stream.rules.json_form import RuleJSON, rule_to_json
from yails_stream.yails.parameters import class_costs

# The size at which parameters are priced, since a new model has neither features nor classes.
PRICED_FEATURES = 100
PRICED_CLASSES = 10

# A stored model keeps the defaults of the release that made it.
FORMER_DEFAULTS = {"max_rules": 1024, "max_conditions": 4, "min_reliability": 0.9}


class _RuleSet(TypedDict):
    """The library reads some rule sets that no reply could carry."""

    classes: list[Label]
    rules: list[RuleJSON]


_RULE_SET = TypeAdapter(_RuleSet)
_LABELS = TypeAdapter(list[Label])


def refusal(error: InputError, position: int | None = None) -> InvalidError:
    return InvalidError(str(error), field=str(error.field), position=position)


@contextmanager
def refusing() -> Iterator[None]:
    """Turn the library's refusals into the service's."""
    try:
        yield
    except InputError as error:
        raise refusal(error) from None
    except UnknownRuleError as error:
        raise NotFoundError(str(error), field="id") from None
    except RuleSyntaxError as error:
        raise InvalidError(str(error), field="text") from None
    except ValueError as error:
        raise InvalidError(str(error)) from None


def find_class(classes: Sequence[Any], spelling: str, field: str) -> Any:
    """The class that a URL names, where all is text."""
    spellings = {label_text(label): label for label in classes}
    if spelling not in spellings:
        some = ", ".join(list(spellings)[:10]) or "none yet"
        raise NotFoundError(f"{spelling!r} is not a class of this model: {some}", field=field)
    return spelling if spelling in classes else spellings[spelling]


def checked_rule(rule: Rule) -> Rule:
    """The library takes some rules that no reply could carry."""
    try:
        to_json(rule_to_json(rule))
        _LABELS.validate_python([rule.label], strict=True)
    except PydanticSerializationError:
        raise InvalidError("the rule is not valid Unicode", field="text") from None
    except ValidationError as error:
        raise InvalidError(f"the rule's label {error.errors()[0]['msg']}", field="text") from None
    return rule


def uploaded_rules(draft: ReleaseDraft) -> RuleSet:
    if draft.get("max_rules") is not None or draft.get("monotone") is not None:
        raise InvalidError("max_rules and monotone do not go with uploaded rules", field="rules")
    given = draft["rules"]
    try:
        rules = RuleSet.from_json(given if isinstance(given, str) else json.dumps(given))
        _RULE_SET.validate_json(rules.to_json(), strict=True)
    except ModelFileError as error:
        raise InvalidError(f"rules: {error}", field="rules") from None
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"]))
        raise InvalidError(
            f"rules: not a rule set: {place}: {fault['msg']}", field="rules"
        ) from None
    return rules


def check_costs(params: Mapping[str, Any], declared: Sequence[Label] | None) -> None:
    """A cost for a misspelt class would silently do nothing."""
    for label in (params.get("costs") or ()) if declared else ():
        if 0 not in class_costs({label: 0}, declared or ()):
            detail = f"params: costs names {label!r}, which is not among the declared classes"
            raise InvalidError(detail, field="params")


def has_params(held: dict[str, Any], wanted: dict[str, Any], sent: Collection[str]) -> bool:
    """Whether a request that named `sent`, and today means `wanted`, may have made a model."""
    former = {
        name: value
        for name, value in FORMER_DEFAULTS.items()
        if name not in sent and held.get(name) == value
    }
    return held == wanted | former


def changed_params(model: YAILSClassifier, wanted: dict[str, Any]) -> dict[str, Any]:
    with _refusing_params():
        return model.changed_params(wanted)


def model_from_params(params: dict[str, Any], settings: Settings) -> YAILSClassifier:
    with _refusing_params():
        model = YAILSClassifier.from_params(params)
    _check_model(model, settings)
    return model


@contextmanager
def _refusing_params() -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError) as error:
        raise InvalidError(f"params: {error}", field="params") from None


def checked_profiling(options: ProfileOptions | None, settings: Settings) -> Profiling:
    """Profiles may take as much memory as a model, and in any case the library's default."""
    most = max(settings.max_model_bytes // 10**6, DEFAULT_MEGABYTES)
    if options and options.get("max_megabytes", 0) > most:
        raise InvalidError(f"profiles: max_megabytes may be at most {most}", field="profiles")
    return Profiling.from_options(options)


@contextmanager
def must_load() -> Iterator[None]:
    try:
        yield
    except ModelFileError as error:
        raise UnloadableError(error) from error


def model_from_file(file: bytes, settings: Settings) -> YAILSClassifier | ProfiledClassifier:
    try:
        model, profiling = Profiling.split(whole := read_model(file))
        _LABELS.validate_python(model.classes, strict=True)
    except ModelFileError as error:
        raise InvalidError(str(error)) from None
    except ValidationError as error:
        raise InvalidError(f"each class of the model {error.errors()[0]['msg']}") from None
    _check_model(model, settings)
    checked_profiling(profiling.options, settings)
    return whole


def _check_model(model: YAILSClassifier, settings: Settings) -> None:
    try:
        to_json([model.params, [(feature.name, feature.categories) for feature in model.features]])
    except PydanticSerializationError:
        raise InvalidError("a feature's name or category is not valid Unicode") from None
    if len(model.classes) > settings.max_classes:
        raise InvalidError(f"a model has at most {settings.max_classes} classes")
    needed = model.memory_needed(PRICED_FEATURES, PRICED_CLASSES)
    if needed > settings.max_model_bytes:
        raise InvalidError(
            f"params: these ask for {needed} bytes and the limit is {settings.max_model_bytes}; "
            "lower window or max_rules",
            field="params",
        )


def check_replay(
    name: str, model: YAILSClassifier, records: Sequence[Mapping[str, Any]], max_bytes: int
) -> None:
    """A log of format 1 was not priced. One of its events could take the whole process down."""
    learned = (record for record in records if "label" in record and record.get("weight") != 0)
    width = max((len(record["features"]) for record in learned), default=0)
    if width > PRICED_FEATURES and (needed := model.memory_needed(width, 2)) > max_bytes:
        cause = f"an event of {width} features needs {needed} bytes, past YAILS_MAX_MODEL_BYTES"
        raise DamagedError(name, cause)
