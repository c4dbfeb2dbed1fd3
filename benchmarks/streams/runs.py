"""Runs each learner on each stream, in worker processes."""

from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from benchmarks import datasets, kept
from benchmarks.datasets import Dataset
from benchmarks.streams import moa, river_peers, yails
from benchmarks.streams.protocols import Figures

Results = dict[str, dict[str, Figures]]  # By learner, then by stream.


@dataclass(frozen=True)
class Learner:
    title: str
    run: Callable[[Dataset], Figures]
    cost: int  # Roughly, beside the others. It only decides which runs start first.


LEARNERS = {
    "yails": Learner("YAILS", yails.run, 3),
    "arf": Learner("River ARF", river_peers.arf, 20),
    "srp": Learner("River SRP", river_peers.srp, 50),
    "ht": Learner("River Hoeffding tree", river_peers.hoeffding_tree, 2),
    "hat": Learner("River adaptive tree", river_peers.adaptive_tree, 4),
    "moa-rules": Learner("MOA rules", moa.rule_learner, 10),
    "moa-srp": Learner("MOA SRP, 30 trees", moa.srp, 40),
    "last": Learner("Last label", river_peers.last_label, 1),
}


@dataclass(frozen=True)
class _Run:
    learner: str
    stream: str


def run_all(
    learners: list[str], streams: list[str], data: Path | None, jobs: int, keep: Path | None
) -> Results:
    """With `keep`, a peer's figures are stored in that folder, and read from it the next time."""
    sizes = {name: _size(datasets.load(name, data)) for name in streams}
    runs = [_Run(learner, stream) for learner in learners for stream in streams]
    longest_first = sorted(runs, key=lambda run: -LEARNERS[run.learner].cost * sizes[run.stream])
    with ProcessPoolExecutor(jobs) as pool:
        finished = pool.map(partial(_figures, data=data, keep=keep), longest_first)
        figures = dict(zip(longest_first, finished, strict=True))
    return {name: {stream: figures[_Run(name, stream)] for stream in streams} for name in learners}


def _size(stream: Dataset) -> int:
    return len(stream) * len(stream.features)


def _figures(run: _Run, data: Path | None, keep: Path | None) -> Figures:
    origin = data.resolve().name if data else "river"
    return kept.figures(
        lambda: LEARNERS[run.learner].run(datasets.load(run.stream, data)),
        f"{origin}.{run.stream}.{run.learner}",
        None if run.learner == "yails" else keep,
    )
