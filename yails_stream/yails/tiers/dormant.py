"""Keep the rules of past concepts dormant, and promote them when they fit the stream again.

While the stream is steady, its rules are copied now and then. When `tiers.alarm` finds that the
errors have jumped, each dormant concept is tried on the examples since.
"""

from __future__ import annotations

import numpy as np

from yails_stream.yails import sizes
from yails_stream.yails.calls import ENFORCE_BANS, RECOUNT_LIST, UNNAME_RARE, calls
from yails_stream.yails.engine import Concept, Engine
from yails_stream.yails.memory import storage
from yails_stream.yails.reading.rules import RuleReader
from yails_stream.yails.state.model import N_LOSSES
from yails_stream.yails.state.query import LASTING_COUNT, VALUE_COUNT, WORD_COUNT
from yails_stream.yails.state.rules import N_VOTES, Theory
from yails_stream.yails.tiers import seeding
from yails_stream.yails.tuning import TUNING

MAX_CONCEPTS, MIN_CONCEPTS, MAX_BYTES = 8, 2, 8 << 20
MIN_TRIAL = 16  # examples between two trials; as many as have passed, once that is more
SAME_CONCEPT = 1.2  # if the rules kept before an alarm lose no more than this, nothing changed
INHERITED_TRUST = (0.0, 0.3, 0.7, 0.3)  # by each recent count, for each unit that the others lose

# What a dormant theory keeps. It has no window and no index.
_BY_COLUMN = ("n_cuts", "cuts", "n_categories", "categories")
_BY_RULE = (
    *("rule_id", "version", "label", "born", "n_conditions", "tested", "allowed", "n_matched"),
    *("n_right", "hits", "tries", "condition_weights", "subset_counts"),
)


def new_theory(engine: Engine, n_rules: int) -> Theory:
    own = sizes.of_theory(engine.params, 0, n_rules, is_lasting=False)
    unused = {"indexed columns": 0, "split rules": 0, "rows or rules": 0}
    theory = Theory(engine.state.sizes | own | unused)
    theory.n_made = n_rules
    return theory


def _copy_rules(source: Theory, target: Theory, n_rules: int) -> None:
    for name in (*_BY_COLUMN, "recent_bias"):
        getattr(target, name)[...] = getattr(source, name)
    for name in _BY_RULE:
        getattr(target, name)[:n_rules] = getattr(source, name)[:n_rules]
    n_lanes = n_rules * 2 * N_VOTES
    target.recent_votes[:, :n_lanes] = source.recent_votes[:, :n_lanes]
    target.n_conditions[n_rules:] = 0


def keep(engine: Engine) -> None:
    """Copy the present concept's rules, over any earlier copy."""
    state, concepts = engine.state, engine.concepts
    n_rules = int(np.flatnonzero(state.recent.n_conditions).max(initial=-1)) + 1
    theory = concepts.pop().theory if state.is_concept_kept else None
    if theory is None or theory.n_made != n_rules:
        theory = new_theory(engine, n_rules)
    _copy_rules(state.recent, theory, n_rules)
    # A stored model may hold a rule that has no wording, and a file with that would not load.
    foreground = [rule for rule in RuleReader(engine).members() if rule.conditions]
    concepts.append(Concept(theory, foreground, state.trust.tolist(), state.error_rate))
    rule_bytes = 200 + 16 * len(engine.classes)
    n_bytes = n_rules * rule_bytes + 1024 * state.n_columns + 1
    del concepts[: -min(max(MAX_BYTES // n_bytes, MIN_CONCEPTS), MAX_CONCEPTS)]
    state.is_concept_kept = True
    age = state.n_learned - state.concept_start
    state.next_keeping = state.n_learned + min(age, 8 * TUNING.concept_span)


def try_recall(engine: Engine) -> None:
    """Bring back the concept that best fits the examples since the alarm, if one clearly does."""
    state, concepts = engine.state, engine.concepts
    longest = min(N_LOSSES, len(storage.window_order(state.recent.window)))
    n_rows = min(state.n_learned - state.calm_at, longest)
    present = float(
        state.losses[np.arange(state.n_learned - n_rows + 1, state.n_learned + 1) % N_LOSSES].sum()
    )
    losses = [
        calls.try_dormant(state.address, engine.spare.address, concept.theory.address, n_rows)
        for concept in concepts
    ]
    own = losses.pop() if state.is_concept_kept else np.inf
    if losses and min(losses) < min(present, own) - TUNING.recall_gain:
        concepts.append(concepts.pop(int(np.argmin(losses))))
        _recall(engine, concepts[-1], n_rows)
        _end_trials(engine, is_kept=True)
    elif n_rows < longest:
        state.next_trial = state.n_learned + min(max(n_rows // 2, MIN_TRIAL), longest - n_rows)
    else:
        _end_trials(engine, is_kept=bool(own < SAME_CONCEPT * present))


def _end_trials(engine: Engine, *, is_kept: bool) -> None:
    state = engine.state
    state.is_concept_kept = is_kept
    state.alarm, state.next_trial = 0.0, 0
    state.concept_start = state.calm_at = state.n_learned
    state.next_keeping = state.n_learned + TUNING.concept_span


def _recall(engine: Engine, concept: Concept, n_rows: int) -> None:
    state, recent = engine.state, engine.state.recent
    _copy_rules(concept.theory, recent, concept.theory.n_made)
    # Since they were copied, their ids may have come to mean other wordings.
    alive = np.flatnonzero(recent.n_conditions)
    recent.rule_id[alive], recent.version[alive] = state.last_id + 1 + np.arange(len(alive)), 1
    state.last_id += len(alive)
    storage.keep_window_rows(recent.window, storage.window_order(recent.window)[-n_rows:])
    engine.reindex()
    state.error_rate = concept.error_rate

    # The other counts have learned the concept that has just ended.
    trust = np.array(concept.trust)
    others = max(trust[LASTING_COUNT], 0) + max(trust[VALUE_COUNT], 0)
    state.trust[:N_VOTES] = trust[:N_VOTES] + others * np.array(INHERITED_TRUST)
    state.trust[LASTING_COUNT:WORD_COUNT] = 0
    state.doubt[...] = np.eye(len(trust)) * TUNING.first_doubt

    state.foreground.since = max(state.reservoir.n_added - n_rows, 0)
    before, counts = _member_ids(engine), (state.n_promotions, state.n_demotions)
    seeding.clear_list(engine)
    for rule in concept.foreground:
        seeding.promote_worded(engine, rule, keeps_id=True)
    for column in np.flatnonzero(state.columns["is_many_valued"][: state.n_columns]).tolist():
        engine.change(UNNAME_RARE, column)
    if engine.banned_rules:
        engine.change(ENFORCE_BANS)
    engine.change(RECOUNT_LIST)
    after = _member_ids(engine)  # a rule that both concepts have has not moved
    state.n_promotions, state.n_demotions = (
        counts[0] + len(after - before),
        counts[1] + len(before - after),
    )
    state.foreground_version += 1
    state.n_recalls += 1


def _member_ids(engine: Engine) -> set[int]:
    listed = engine.state.foreground
    return set(listed.rule_id[listed.order[: listed.n_members]].tolist())
