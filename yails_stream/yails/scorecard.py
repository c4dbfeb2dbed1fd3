"""Fit a scorecard: the few rules that save the most log-loss, less a cost for their length.

It is a local search. A rule is added, searched anew, swapped for another or dropped, and the change
stays only if the loss falls by more than a margin. So a steady stream keeps its wordings.
"""

from __future__ import annotations

import math
import random
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from yails_stream.yails import sampling
from yails_stream.yails.engine import UNSEEN, Engine
from yails_stream.yails.kernels.records import NONE, Doubles, Longs, Rules, Scorecard
from yails_stream.yails.kernels.scorecard.calls import steps
from yails_stream.yails.kernels.scorecard.card import PINNED, SMALLEST_POINTS
from yails_stream.yails.kernels.scorecard.growing import ABOVE, BELOW
from yails_stream.yails.kernels.tuning import TUNING

READ_RULES = 200  # nobody reads each of more, and then many weak rules do better than none
FEW_NATS = 32  # with less entropy than this in all the labels, rules cost less too
USEFUL = 0.5  # the share of what it needs that a rule must promise, to be tried in full
N_ROUNDS, N_PROPOSALS, N_LAST_SWEEPS = 3, 6, 8  # of a fit from nothing


class Trial(NamedTuple):
    """What to go back to."""

    points: Doubles
    base: Doubles
    loss: float


class Fitter:
    """Changes one scorecard, which has a free slot. `finish` must come last."""

    def __init__(
        self, engine: Engine, card: Scorecard, max_rules: int, n_latest: int, columns: Longs
    ) -> None:
        state = engine.state
        self._engine, self._state, self._card, self._max_rules = engine, state, card, max_rules
        fit, scales = sampling.new_fit(engine, card, n_latest, columns)
        self._fit = fit
        self._offsets = np.array([math.log(scale or 1) for scale in scales.tolist()])
        self.n_examples = len(fit.labels)
        self.random = random.Random(state.seed ^ state.n_learned << 20)
        self.from_pool: dict[int, int] = {}  # by a new rule's slot, that of the rule it adapts

        totals = np.bincount(fit.labels, fit.weights[: self.n_examples], state.n_classes)
        log_shares = np.array([math.log(each / totals.sum() or 1) for each in totals.tolist()])
        self._is_seen, self._entropy = totals > 0, -float((totals * log_shares).sum())
        self._set_costs(is_new=card is not state.foreground)
        # A fallback rule keeps the points that it was promoted with, for as long as it is safe.
        is_fallback = (card.safe_until > state.memory.n_added) & (card.safe_until != PINNED)
        fit.least_points[:] = card.points * is_fallback * (card.rules.n_conditions > 0)
        steps.begin(state.address, fit.address)
        base = card.base[: state.n_classes]
        base = np.where(base == UNSEEN, log_shares, base - self._offsets)
        steps.set_points(fit.address, card.points * fit.is_counted, np.where(totals, base, UNSEEN))
        self.settle()

    def _set_costs(self, *, is_new: bool) -> None:
        fit, is_lopsided = self._fit, self._state.classes.n_common < 2
        scale = min(self._entropy / FEW_NATS + 0.01, READ_RULES / self._max_rules, 1.0)
        fit.condition_cost = scale * TUNING.condition_cost
        fit.ridge = TUNING.ridge * max(scale, TUNING.least_ridge)
        self._is_read = self._max_rules <= READ_RULES
        # A rule is for one class, so it is set beside that class's part of the whole.
        self._class_part = self._is_read * 2 / max(int(self._is_seen.sum()), 2)
        # Rare examples are few, so each review knows more than the last, and may reword more.
        self._rewording = 0.0 if is_new else TUNING.rare_rewording if is_lopsided else 1.0
        self._margin = fit.condition_cost / 8
        self._margin += self._rewording * TUNING.change_share * self._class_part * self._entropy

    def keep_monotone(self, target: int, signs: Mapping[int, int]) -> None:
        """Let one class's probability only rise, or only fall, with some columns."""
        for column, sign in signs.items():
            side = ABOVE if sign > 0 else BELOW
            self._fit.sides[:, column] = ABOVE + BELOW - side
            self._fit.sides[target, column] = side

    def open_slots(self) -> list[int]:
        """Return the slots of the rules that may be reworded or dropped."""
        is_open = self._card.safe_until <= self._state.memory.n_added
        return np.flatnonzero(self._fit.is_counted & is_open).tolist()

    def settle(self, n_times: int = 1) -> None:
        """Fit all the bases and points a little more closely."""
        for _ in range(n_times):
            self._loss = steps.settle(self._fit.address, 1, 0, self._state.n_classes)
        self._worths: Doubles | None = None

    # Moves

    def propose(self) -> bool:
        """Adapt the background rule that does most for an example which is got wrong.

        It enters if it saves enough; in place of the weakest rule, if there is no room.
        """
        fit, state, before = self._fit, self._state, self._trial()
        example = steps.draw_mistake(fit.address, self.random.random())
        if example == NONE:
            return False
        start = steps.strongest_for(
            state.address, self._engine.spare.address, fit.sample.rows[example]
        )
        weakest, needed = NONE, self._entry_cost()
        if np.count_nonzero(fit.is_counted) >= self._max_rules:
            weakest, needed = self._weakest()
        slot = self._search(fit.labels.item(example), state.pool, start, USEFUL * max(needed, 0))
        if slot == NONE or before.loss - self._loss - self._cost(slot) < USEFUL * needed:
            return self._undo(before, slot)
        if weakest != NONE:
            self._take_out(weakest, n_sweeps=1)
            is_better = self._replaces(slot, weakest, before)
        else:
            is_better = before.loss - self._loss > self._cost(slot) + needed + self._margin
        if not (is_better and self._keep(slot, weakest)):
            return self._undo(before, slot)
        if start != NONE:
            self.from_pool[slot] = start
        return True

    def revise(self, slot: int) -> bool:
        """Search one rule anew with the others held, or drop it if they can do without it."""
        fit, rules, before = self._fit, self._card.rules, self._trial()
        rule_id, version = rules.rule_id[slot], rules.version[slot]
        self._take_out(slot, n_sweeps=0)
        without = self._trial()
        found = self._search(rules.label.item(slot), rules, slot, -math.inf)
        if found != NONE and self._replaces(found, slot, before) and self._keep(found, slot):
            rules.rule_id[found], rules.version[found] = rule_id, version + 1
            return True
        self._undo(without, found)
        fit.is_counted[slot] = False
        self._loss = steps.settle(fit.address, 1, 0, 0)
        if self._may_stay(slot, self._loss - before.loss) and self._reads_well(slot):
            return self._undo(before, NONE)
        self._drop(slot)
        return True

    def drop_weak(self) -> None:
        """Drop the rules that are one too many, save too little, or are for the wrong class."""
        for slot in self.open_slots():
            if not self._fit.takes_rules[self._card.rules.label[slot]]:
                self._take_out(slot, n_sweeps=2)
                self._drop(slot)
        while (weakest := self._weakest())[0] != NONE:
            slot, worth = weakest
            has_room = np.count_nonzero(self._fit.is_counted) <= self._max_rules
            if has_room and self._may_stay(slot, worth + self._cost(slot)):
                return
            self._take_out(slot, n_sweeps=1)
            self._drop(slot)

    def relist(self) -> None:
        """Reword the lists of ids that have gone stale."""
        addresses, rules = (self._state.address, self._fit.address), self._card.rules
        for slot in self.open_slots() if len(self._fit.id_columns) else ():
            if not steps.is_stale(*addresses, slot):
                continue
            if steps.complete(*addresses, slot):
                rules.version[slot] += 1
            else:
                self._take_out(slot, n_sweeps=1)
                self._drop(slot)

    def fill(self) -> None:
        """Add the best rule again and again, and then improve on the whole."""
        fit, n_rules = self._fit, np.count_nonzero(self._fit.is_counted)
        # A class is searched only while its last find could still be the best of all.
        gains = dict.fromkeys(np.flatnonzero(fit.takes_rules & self._is_seen).tolist(), math.inf)
        while gains and n_rules < self._max_rules:
            label, before, needed = (
                max(gains, key=gains.__getitem__),
                self._trial(),
                self._entry_cost(),
            )
            slot = self._search(label, fit.draft, NONE, -math.inf)
            gain = -math.inf if slot == NONE else before.loss - self._loss - self._cost(slot)
            gains[label] = gain
            is_best = gain > needed and gain + abs(gain) / 4 >= max(gains.values())
            if is_best and self._keep(slot, NONE):
                n_rules += 1
                if n_rules % (n_rules // 32 + 1) == 0:
                    self.settle()
                continue
            self._undo(before, slot)
            if is_best or gain <= needed:
                del gains[label]
        for _ in range(N_ROUNDS if self._is_read else 0):
            self.settle(2)
            for slot in self.open_slots():
                self.revise(slot)
            for _ in range(N_PROPOSALS):
                self.propose()
        self.settle(N_LAST_SWEEPS)
        if self._is_read:
            self.drop_weak()

    def finish(self) -> None:
        """Give the scorecard its points, as they are printed, and its counts."""
        fit, card = self._fit, self._card
        cost = self._shrink() if self._is_read else 0.0
        card.points[:] = np.maximum(fit.points.round(2), SMALLEST_POINTS) * fit.is_counted
        base = fit.base + self._offsets
        base = (base - base[self._is_seen].max()).round(2).clip(UNSEEN)
        card.base[: len(base)] = np.where(self._is_seen, base, UNSEEN)
        # On new examples it will lose about its cost more than on these.
        card.fitted_loss, card.excess = (self._loss + 2 * cost) / float(fit.weights.sum()), 0.0
        steps.count(fit.address)

    def _shrink(self) -> float:
        """A rule that was picked from many is flattered by its examples: the weaker, the more.

        Return the cost of all the rules.
        """
        fit, worths, total = self._fit, np.zeros(len(self._fit.points)), 0.0
        steps.settle(fit.address, 1, 0, 0)
        steps.find_worths(fit.address, worths)
        points = fit.points.copy()
        for slot in np.flatnonzero(fit.is_counted).tolist():
            cost = self._cost(slot)
            points[slot] *= 1 - TUNING.optimism * cost / (max(worths[slot], 0) + cost)
            total += cost
        steps.set_points(fit.address, np.maximum(points, fit.least_points), fit.base)
        self._loss = steps.settle(fit.address, 0, 0, self._state.n_classes)
        return total

    # What a move must save

    def _cost(self, slot: int) -> float:
        return steps.cost_of(self._fit.address, slot)

    def _entry_cost(self) -> float:
        """A rule must add a share of what all save. Its first condition is at half the cost."""
        saved = max(self._entropy - self._loss, 0) * self._class_part
        return TUNING.entry_share * self._state.min_utility * saved - self._fit.condition_cost / 2

    def _may_stay(self, slot: int, saved: float) -> bool:
        return saved >= TUNING.staying_share * (self._cost(slot) + self._entry_cost())

    def _replaces(self, new: int, old: int, before: Trial) -> bool:
        """A search always finds a wording that fits its examples better, by about its cost."""
        costs = self._cost(new) * (1 + self._rewording) - self._cost(old)
        is_new = not steps.are_alike(self._card.rules.address, new, old)
        return is_new and before.loss - self._loss > costs + self._margin

    def _reads_well(self, slot: int) -> bool:
        return not self._is_read or steps.reads_well(self._fit.address, slot)

    def _weakest(self) -> tuple[int, float]:
        """Return the rule that saves least beyond its conditions' cost, and what it saves."""
        if self._worths is None:
            self._worths = np.full(len(self._fit.points), np.inf)
            steps.find_worths(self._fit.address, self._worths)
            self._worths[self._card.safe_until > self._state.memory.n_added] = np.inf
        slot = int(self._worths.argmin())
        return slot if self._worths[slot] < np.inf else NONE, self._worths.item(slot)

    # The steps of a move

    def _search(self, label: int, rules: Rules, start: int, needed: float) -> int:
        """Grow a rule in a free slot. Return that, or NONE."""
        fit, slot = self._fit, int(self._card.rules.n_conditions.argmin())
        fit.least_points[slot] = 0
        if not steps.search(
            self._state.address, fit.address, label, rules.address, start, slot, needed
        ):
            self._card.rules.n_conditions[slot] = 0
            return NONE
        fit.is_counted[slot] = True
        self._loss = steps.settle(fit.address, 0, 0, 0)
        return slot

    def _take_out(self, slot: int, n_sweeps: int) -> None:
        """Let a rule give no points, and its class's base and perhaps the others make up for it."""
        fit, label = self._fit, self._card.rules.label.item(slot)
        points, fit.is_counted[slot] = fit.points.copy(), False
        points[slot] = 0
        steps.set_points(fit.address, points, fit.base)
        self._loss = steps.settle(fit.address, n_sweeps, label, label + 1)

    def _keep(self, slot: int, replaced: int) -> bool:
        """Make a candidate a rule with no id yet, unless it is banned or would mislead."""
        fit = self._fit
        if not (self._reads_well(slot) and steps.complete(self._state.address, fit.address, slot)):
            return False
        self._card.rules.rule_id[slot] = self._card.safe_until[slot] = 0
        self._worths = None
        if replaced != NONE:
            self._drop(replaced)
        return True

    def _drop(self, slot: int) -> None:
        self._card.rules.n_conditions[slot], self._worths = 0, None
        self.from_pool.pop(slot, None)

    def _trial(self) -> Trial:
        return Trial(self._fit.points.copy(), self._fit.base.copy(), self._loss)

    def _undo(self, trial: Trial, candidate: int) -> bool:
        """Go back, and tell that nothing has changed."""
        steps.set_points(self._fit.address, trial.points, trial.base)
        if candidate != NONE:
            self._card.rules.n_conditions[candidate] = 0
        self._fit.is_counted[:], self._loss = self._card.rules.n_conditions > 0, trial.loss
        return False
