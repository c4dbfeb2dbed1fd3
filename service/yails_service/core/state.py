"""A model and its metrics at one place in the log. Applying a record is the only change."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from yails_service.metrics import Scoreboard
from yails_service.store.records import decode, encode
from yails_stream import InputError, YAILSClassifier

logger = logging.getLogger(__name__)


@dataclass(slots=True)
class State:
    model: YAILSClassifier
    scoreboard: Scoreboard = field(default_factory=Scoreboard)
    seq: int = 0
    queries_promote: bool = field(init=False)

    def __post_init__(self) -> None:
        params = self.model.params
        self.queries_promote = (params["promote_on"], params["redundancy"]) == (
            "predict",
            "dynamic",
        )

    def apply(self, records: Sequence[Any], _: int = 0) -> None:
        """Apply the next records of the log, each a `store.records.Record`."""
        learn, score = self.model.predict_then_learn_one, self.scoreboard.add
        for record in records:
            self.seq += 1
            if "promote" in record:
                self.model.promote(record["promote"])
                continue
            label, weight = record["label"], record.get("weight", 1.0)
            try:
                answer, source, _probability = learn(record["features"], label, w=weight)
            except InputError as error:
                # The release that logged it accepted it. One record must not shut out the rest.
                logger.error("Record %d is skipped: %r", self.seq, error)
                continue
            if "answer" in record:  # a late label scores the answer that was really given
                answer, source = record["answer"]
            if weight:  # the model ignores an event of weight 0
                score(label, answer, source)

    def to_snapshot(self) -> bytes:
        """A line of JSON for the metrics, then the model's own file."""
        return encode(self.scoreboard.to_json()) + b"\n" + self.model.to_bytes()

    @classmethod
    def from_snapshot(cls, body: bytes, seq: int) -> Self:
        scores, _, model = body.partition(b"\n")
        return cls(YAILSClassifier.from_bytes(model), Scoreboard.from_json(decode(scores)), seq)
