"""Keep the rules of past concepts dormant, and promote them when they fit the stream again.

While the stream is steady, its rules are copied now and then. When `kernels.alarm` finds that the
errors have jumped, each dormant concept is tried on the examples since.
"""

from __future__ import annotations

import numpy as np

from yails_stream.yails import foreground, removal, storage, tables
from yails_stream.yails.engine import Concept, Engine
from yails_stream.yails.kernels.alarm import LONGEST_TRIAL
from yails_stream.yails.kernels.calls import calls
from yails_stream.yails.kernels.records import BASE, REVIEW, Points
from yails_stream.yails.kernels.tuning import TUNING

MAX_CONCEPTS, MIN_CONCEPTS, MAX_BYTES = 8, 2, 2 << 20


def keep(engine: Engine) -> None:
    """Copy the present concept's rules, over any earlier copy."""
    state, concepts = engine.state, engine.concepts
    if state.is_concept_kept:
        concepts.pop()
    slots = np.r_[BASE, np.flatnonzero(state.pool.n_conditions)]
    points = Points(state.points.sizes | {"slots": len(slots)})
    points.weights[...], points.squares[:] = (
        state.points.weights[slots],
        state.points.squares[slots],
    )
    points.blend[:] = state.points.blend
    pool = tables.packed(state.pool, slots)
    card = foreground.copy_of(state.foreground, np.flatnonzero(state.foreground.rules.n_conditions))
    concepts.append(Concept(pool, points, card, state.error_rate))
    n_bytes = len(slots) * (200 + 16 * len(engine.classes))
    del concepts[: -min(max(MAX_BYTES // n_bytes, MIN_CONCEPTS), MAX_CONCEPTS)]
    state.is_concept_kept = True


def try_concepts(engine: Engine) -> None:
    """Bring back the concept that best fits the examples since the alarm, if one clearly does."""
    state, concepts = engine.state, engine.concepts
    n_rows = min(state.memory.n_added - state.calm_at, LONGEST_TRIAL)

    def nats_saved(concept: Concept, margin: float = TUNING.recall_gain * 2 / 3) -> float:
        addresses = engine.spare.address, concept.pool.address, concept.points.address
        return calls.try_concept(state.address, *addresses, n_rows, margin)

    saved = [nats_saved(concept) for concept in concepts[:-1]]
    best = max(saved, default=0.0) - TUNING.recall_gain
    if best > 0 and best > nats_saved(concepts[-1]):
        concepts.append(concepts.pop(int(np.argmax(saved))))
        _forget_before(engine, n_rows)
        _recall(engine, concepts[-1])
    elif n_rows < LONGEST_TRIAL:
        return
    elif nats_saved(concepts[-1], TUNING.change_loss) < -TUNING.change_loss:  # it is a new concept
        state.is_concept_kept = False
        state.tasks |= REVIEW
        _forget_before(engine, n_rows)
    state.alarm, state.concept_start = 0.0, state.memory.n_added
    state.calm_at = state.memory.n_added


def _forget_before(engine: Engine, n_rows: int) -> None:
    """Replay would teach the concept that has ended. A rare class cannot spare its examples."""
    state = engine.state
    labels = state.memory.labels[storage.newest_first(state.memory)]
    is_kept = (np.arange(len(labels)) < n_rows) | (state.classes.is_common[labels] == 0)
    storage.keep_rows(engine, is_kept[::-1])


def _recall(engine: Engine, concept: Concept) -> None:
    state, n_slots = engine.state, len(concept.pool.label)
    engine.grow_pool(n_slots)
    tables.unpack(concept.pool, state.pool)
    for name in ("weights", "squares"):
        getattr(state.points, name)[...] = 0
        is_in_use = np.r_[BASE, np.flatnonzero(state.pool.n_conditions)]
        getattr(state.points, name)[is_in_use] = getattr(concept.points, name)[is_in_use]
    state.points.blend[:] = concept.points.blend
    # Since they were copied, their ids may have come to mean other wordings.
    state.pool.rule_id[:n_slots] = state.last_id + 1 + np.arange(n_slots)
    state.pool.version[:], state.last_id = 1, state.last_id + n_slots
    state.error_rate = concept.error_rate
    foreground.bring_back(engine, concept.foreground)
    removal.remove_banned(engine)
    state.n_recalls += 1
