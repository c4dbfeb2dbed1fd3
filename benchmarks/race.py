"""Time learners side by side in one short run, so that a busy machine slows them all alike."""

import argparse
from collections.abc import Callable, Iterable, Mapping
from statistics import geometric_mean
from typing import Any

from benchmarks.datasets import Dataset
from benchmarks.markdown import print_table
from benchmarks.streams.protocols import events_per_second, without_unknown_keys
from yails_stream import compile_kernels


def add_race_argument(parser: argparse.ArgumentParser) -> None:
    about = "only time YAILS beside the online peers, on each stream's first ROWS"
    parser.add_argument("--race", type=int, metavar="ROWS", help=about)


def print_race(streams: Iterable[Dataset], learners: Mapping[str, Callable[[Any], Any]]) -> None:
    """Each learner makes a model for a stream. The first is the one compared with the others."""
    compile_kernels()
    rates = {}
    for stream in streams:
        known = without_unknown_keys(stream)
        rates[stream.name] = [events_per_second(new(stream), known) for new in learners.values()]
    rates["**Geometric mean**"] = list(map(geometric_mean, zip(*rates.values(), strict=True)))
    rows = [
        [name, f"{ours:,.0f}", *(f"{rate:,.0f} ({ours / rate:.1f})" for rate in theirs)]
        for name, (ours, *theirs) in rates.items()
    ]
    print_table("Events/s, and how many times quicker YAILS is", ["Stream", *learners], rows)
