"""Which labels a model may have. The checks run under its row lock, so replicas agree."""

from collections import ChainMap
from collections.abc import Mapping
from contextlib import suppress

from yails_service.errors import InvalidError
from yails_service.schemas.values import Label
from yails_service.store.models import ModelRow
from yails_service.store.records import decode, encode


class Classes:
    """The labels that a model may learn. In Python 1, 1.0 and True are equal: they would merge."""

    def __init__(self, row: ModelRow, limit: int):
        self._row, self._limit = row, limit
        self._known = {label: label for label in row.classes}
        declared = row.options.classes
        self._declared = None if declared is None else {label: label for label in declared}
        self._outcomes = {label: label for label in row.options.outcomes or ()}
        # It is a class only once a wait has ended, but no other label may take its place.
        default = row.options.default_label
        self._reserved = {} if default is None or default in self._known else {default: default}

    def __contains__(self, label: Label) -> bool:
        """Whether the label may be learned, and is a class already."""
        return (
            type(self._known.get(label)) is type(label)
            and label not in self._outcomes
            and (self._declared is None or type(self._declared.get(label)) is type(label))
        )

    def check(self, label: Label, new: dict[Label, Label], field: str = "label") -> None:
        """Note a label in `new`, unless it is a class already."""
        if label in self._outcomes:
            detail = f"{field} {_quoted(label)} is one of the outcomes, which are never learned"
            raise InvalidError(detail, field=field)
        if self._declared is not None and type(self._declared.get(label)) is not type(label):
            listed = ", ".join(map(_quoted, list(self._declared)[:20]))
            detail = f"{field} {_quoted(label)} is not among the declared classes: {listed}"
            raise InvalidError(detail + (", …" if len(self._declared) > 20 else ""), field=field)
        self._check_clashes(label, new, field)

    def check_concluded(self, label: Label, new: dict[Label, Label], field: str = "label") -> None:
        """For the label of a written rule, which may be an outcome."""
        if type(self._outcomes.get(label)) is type(label) or self._declared is None:
            self._check_clashes(label, new, field)
        elif type(self._declared.get(label)) is not type(label):
            listed = ", ".join(map(_quoted, list(self._declared)[:20]))
            raise InvalidError(
                f"{field} {_quoted(label)} is not among the declared classes: {listed}; "
                'to let rules conclude it, add it to the option "outcomes"',
                field=field,
            )

    def _check_clashes(self, label: Label, new: dict[Label, Label], field: str) -> None:
        classes = ChainMap(self._known, new, self._reserved)
        check_distinct(label, classes, field)
        if label not in self._known and label not in new:
            if label not in classes and len(classes) >= self._limit:
                detail = f"{field}: a model has at most {self._limit} classes"
                raise InvalidError(detail, field=field)
            new[label] = label

    def add(self, new: dict[Label, Label]) -> None:
        self._known |= new
        self._row.classes += new

    def admit(self, label: Label) -> bool:
        """For a label that no client waits on: make it a class, or tell that it cannot be one."""
        if label in self:
            return True
        new: dict[Label, Label] = {}
        try:
            self.check(label, new)
        except InvalidError:
            return False
        self.add(new)
        return True


def check_distinct(label: Label, classes: Mapping[Label, Label], field: str = "label") -> None:
    """Refuse a label that is one of the classes in another form. Each class maps to itself."""
    if label in classes:
        if type(classes[label]) is not type(label):
            raise InvalidError(
                f"{field} {_quoted(label)} clashes with the class {_quoted(classes[label])}: "
                "the model could not tell them apart",
                field=field,
            )
        return
    meaning = _meaning(label)  # a file gives the text "1" where a program gives 1
    for other in () if isinstance(meaning, str) else classes:
        if isinstance(label, str) != isinstance(other, str) and _meaning(other) == meaning:
            raise InvalidError(
                f"{field} {_quoted(label)} would be a second class beside {_quoted(other)}; "
                f"send it as {_quoted(other)}",
                field=field,
            )


def _meaning(label: Label) -> object:
    """What a label that spells a number or a boolean spells."""
    if isinstance(label, str):
        with suppress(ValueError):
            if isinstance(spelled := decode(label.lower().encode()), int | float):
                return _meaning(spelled)
        return label
    return isinstance(label, bool), label


def _quoted(label: Label) -> str:
    return encode(label).decode()
