"""The part that a paper model's file has beside those of `yails.storing.layout`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from yails_stream.paper.engine import PaperEngine
from yails_stream.storage.model_file import Arrays
from yails_stream.yails import tables
from yails_stream.yails.kernels.records import KNOWN
from yails_stream.yails.storing import checks, dumping, layout, loading
from yails_stream.yails.storing.checks import require

# By the pool's slots. The rules' conditions follow one another, and so do the subsets of those.
THEORY = layout.part(
    in_foreground="|b1 slots",
    hits="<f8 slots",
    tries="<f8 slots",
    condition_weights="<f8 conditions",
    subset_counts="<i4 subsets",
)
_BY_SLOT = ("in_foreground", "hits", "tries")


def _n_subsets(lengths: Any) -> Any:
    return np.where(lengths > 0, 1 << lengths, 0)


def _places(lengths: Any, width: int) -> Any:
    return np.arange(width) < lengths[:, None]


def dump(engine: PaperEngine) -> tuple[dict[str, Any], Arrays]:
    theory, pool = engine.theory, engine.state.pool
    content = {name: getattr(theory, name) * (pool.n_conditions > 0) for name in _BY_SLOT}
    content["condition_weights"] = theory.condition_weights[tables.in_use(pool)]
    subsets = _places(_n_subsets(pool.n_conditions), theory.sizes["subsets"])
    content["subset_counts"] = theory.subset_counts[subsets]
    contents = dumping.contents_of(engine) | {"theory": content}
    return dumping.join(dumping.header_of(engine), contents, layout.PARTS | {"theory": THEORY})


def restore(engine: PaperEngine, saved: Mapping[str, Any], arrays: Arrays) -> None:
    require(not saved["concepts"] and not arrays["foreground rules: n_conditions"].any(), "rules")
    loading.restore(engine, saved, arrays)
    state, theory, lengths = engine.state, engine.theory, arrays["pool: n_conditions"]
    require(not state.columns["is_count"].any(), "columns")
    require((arrays["pool: test"] < KNOWN) & ~arrays["pool: or_absent"], "pool")
    known = {
        "slots": len(lengths),
        "conditions": lengths.sum(),
        "subsets": _n_subsets(lengths).sum(),
    }
    content = checks.checked_part("theory", THEORY, {}, arrays, known)
    require(content["condition_weights"] > 0, "theory: condition_weights")
    require(content["hits"] <= content["tries"] + 1e-3, "theory: hits")

    # A copy with other parameters may have lost some of the rules.
    is_kept = np.isin(np.arange(len(lengths)), np.flatnonzero(state.pool.n_conditions))
    for name in _BY_SLOT:
        getattr(theory, name)[np.flatnonzero(is_kept)] = content[name][is_kept]
    weights = content["condition_weights"][np.repeat(is_kept, lengths)]
    theory.condition_weights[tables.in_use(state.pool)] = weights
    subsets = _places(_n_subsets(state.pool.n_conditions), theory.sizes["subsets"])
    theory.subset_counts[subsets] = content["subset_counts"][
        np.repeat(is_kept, _n_subsets(lengths))
    ]
