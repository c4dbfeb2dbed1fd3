"""River's learners at their defaults, told which columns are nominal."""

from typing import Any

from river import dummy, ensemble, forest, tree

from benchmarks.datasets import Dataset
from benchmarks.streams import protocols
from benchmarks.streams.protocols import Figures, without_unknown_keys


def _size(model: Any, trees: list[Any]) -> Figures:
    """A tree counts as one rule for each leaf."""
    return {"bytes": model._raw_memory_usage, "rules": sum(each.n_leaves or 0 for each in trees)}


def new_arf(stream: Dataset) -> Any:
    return forest.ARFClassifier(nominal_attributes=[*stream.nominal], seed=0)


def arf(stream: Dataset) -> Figures:
    model = new_arf(stream)
    plain, blanked = map(without_unknown_keys, (stream, protocols.with_unknowns(stream)))
    hard = protocols.HardQueries(plain, blanked)
    return protocols.score_and_time(model, plain, hard) | hard.figures() | _size(model, list(model))


def srp(stream: Dataset) -> Figures:
    member = ensemble.SRPClassifier().model.clone({"nominal_attributes": stream.nominal})
    model = ensemble.SRPClassifier(member, seed=0)
    figures = protocols.score_and_time(model, without_unknown_keys(stream))
    return figures | _size(model, [each.model for each in model])


def adaptive_tree(stream: Dataset) -> Figures:
    model = tree.HoeffdingAdaptiveTreeClassifier(nominal_attributes=[*stream.nominal], seed=0)
    return protocols.score_and_time(model, without_unknown_keys(stream)) | _size(model, [model])


def hoeffding_tree(stream: Dataset) -> Figures:
    model = tree.HoeffdingTreeClassifier(nominal_attributes=[*stream.nominal])
    return _score_then_time(model, without_unknown_keys(stream)) | _size(model, [model])


def last_label(stream: Dataset) -> Figures:
    model = dummy.NoChangeClassifier()
    return _score_then_time(model, stream) | _size(model, [])


def _score_then_time(model: Any, stream: Dataset) -> Figures:
    """A learner about as quick as the clock is timed in a pass of its own."""
    rate = protocols.events_per_second(model.clone(), stream)
    return protocols.score_and_time(model, stream) | {"events_per_second": rate}
