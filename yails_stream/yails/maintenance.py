"""The rare work that needs memory, which a kernel calls for and leaves to Python."""

from __future__ import annotations

from collections.abc import Callable

from yails_stream.yails import (
    binning,
    columns,
    dormant,
    foreground,
    removal,
    sizes,
    storage,
)
from yails_stream.yails.engine import Engine
from yails_stream.yails.kernels import records

SLOTS_PER_EXAMPLE = 4  # of a new model's pool, which is quicker to match while it is small
FADING_SPAN, FADING = 16384, 0.75  # each so many kept examples leave this much of the counts


def _refit(engine: Engine) -> None:
    """Fit the pool's size, the columns, the bins and the rules' labels to the stream."""
    state, n_added = engine.state, engine.state.memory.n_added
    wanted = max(1 << (SLOTS_PER_EXAMPLE * n_added).bit_length(), sizes.FIRST_ROOM)
    if state.is_wide:
        columns.sweep(engine)
    if n_added % FADING_SPAN == 0:
        storage.fade_counts(engine, FADING)
    if state.n_searchable:
        engine.grow_pool(min(wanted, engine.limits.slots))
        binning.rebin(engine)
        engine.after_refit()


_TASKS: dict[int, Callable[[Engine], None]] = {
    records.HIDE_RARE: removal.hide_rare,
    records.REBIN: _refit,
    records.PRUNE: storage.prune_values,
    records.KEEP_CONCEPT: dormant.keep,
    records.TRY_CONCEPTS: dormant.try_concepts,
    records.REVIEW: foreground.review,
    records.RECOUNT: foreground.recount,
}


def run_tasks(engine: Engine) -> None:
    """One task may call for a later one, or call it off."""
    for task, do in _TASKS.items() if engine.state.tasks else ():
        if engine.state.tasks & task:
            engine.state.tasks &= ~task
            do(engine)
