"""Word each feature's points in the answer that a query holds."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np

from yails_stream.data.values import NUMBER, Features
from yails_stream.rules.conditions import COUNT, Interval
from yails_stream.rules.literals import format_name
from yails_stream.rules.reasons import Odds, Reason, reason_for, reasons_for_words, strongest_first
from yails_stream.yails.engine import Engine
from yails_stream.yails.kernels.calls import calls
from yails_stream.yails.kernels.records import RANKED, WORD, Reasons, Shares


class ReasonReader:
    """Reads an engine whose lock the caller holds. It keeps how usual each condition is."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._key: tuple[Any, ...] = ()

    def read(self, x: Features, odds: Odds, most: int | None) -> tuple[float, list[Reason]]:
        """Return the base, and the strongest reasons."""
        engine, found = self._engine, self._workspace()
        state, query, index = engine.state, engine.query, engine.class_index
        base = calls.attribute(
            *engine.addresses, found.address, index[odds.target], index[odds.rival]
        )
        points = found.points[: state.n_columns]
        others = self._of_tokens(x, found, points) if found.n_tokens else []
        rest = odds.log_odds - float(points.sum()) - sum(reason.points for reason in others)
        if query.n_filled and math.isfinite(rest):  # what the examples that filled them in added
            points[query.filled[: query.n_filled]] += (rest - base) / query.n_filled
            rest = base
        columns = np.argsort(-np.abs(points), kind="stable")[: np.count_nonzero(points)][:most]
        amounts, strengths, ranges = points.tolist(), found.strengths, found.ranges
        names, reasons = engine.schema.vocabulary.names, []
        for column in columns.tolist():
            sign, among = int(amounts[column] > 0), None
            if strengths.item(column, sign) and (unit := self._units[column]):
                bounds = ranges.item(column, sign, 0), ranges.item(column, sign, 1)
                among = (
                    _interval(*bounds, unit) if not math.isnan(query.cells.item(column)) else None
                )
            reasons.append(reason_for(names[column], x, amounts[column], among))
        return rest, strongest_first(reasons + others)[:most] if others else reasons

    def _of_tokens(self, x: Features, found: Reasons, points: Any) -> list[Reason]:
        """A word is its own reason, unless it is too rare to be shown."""
        engine, reasons, rare = self._engine, [], dict[Any, float]()
        words: dict[Any, dict[str, float]] = {}
        columns, kinds = engine.schema.vocabulary.columns, engine.state.values.entries["kind"]
        for place, own, may_show in found.tokens[: found.n_tokens].tolist():
            name, value = engine.spelled_at(int(place))
            if kinds.item(int(place)) != WORD and name in columns:
                points[columns[name]] += own
            elif kinds.item(int(place)) != WORD:
                reasons.append(reason_for(name, x, own))
            elif may_show:
                words.setdefault(name, {})[str(value)] = own
            else:
                rare[name] = rare.get(name, 0.0) + own
        for name, own_points in words.items():
            reasons += reasons_for_words(name, x, own_points)
        for name, own in rare.items():
            reasons.append(Reason(name, None, own, f"{format_name(name)} contains rare words"))
        return reasons

    def _workspace(self) -> Reasons:
        engine, state = self._engine, self._engine.state
        sizes: tuple[int, ...] = (
            len(state.pool.label),
            len(state.foreground.points),
            len(engine.query.tokens),
        )
        sizes += (len(state.costs),)
        key = calls.usual_sample(state.address), engine.n_rebins, engine.schema.revision, sizes
        if key != self._key:
            n_conditions = state.max_conditions
            of_pool, of_scorecard = (
                Shares({"slots": n_slots, "conditions": n_conditions}) for n_slots in sizes[:2]
            )
            own = {"conditions": n_conditions, "tokens": sizes[2] + 1, "three": 3}
            self._found = Reasons(state.sizes | own, of_pool=of_pool, of_scorecard=of_scorecard)
            self._key, infos = key, state.columns[: state.n_columns]
            self._units = [
                None if info["reading"] == RANKED else COUNT if info["is_count"] else unit or NUMBER
                for info, unit in zip(infos, engine.schema.vocabulary.units, strict=True)
            ]
        return self._found


@functools.lru_cache(maxsize=4096)
def _interval(lowest: float, highest: float, unit: str) -> Interval:
    below = None if lowest == -math.inf else math.nextafter(lowest, -math.inf) + 0.0
    return Interval(None, below, None if highest == math.inf else highest, unit)
