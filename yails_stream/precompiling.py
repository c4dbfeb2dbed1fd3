"""Compile or load every kernel ahead of its first use."""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import numba

from yails_stream import bexa, profiles
from yails_stream.data import decimals
from yails_stream.paper.calls import calls as paper_calls
from yails_stream.yails.kernels.calls import calls, shared
from yails_stream.yails.kernels.scorecard.calls import steps

_COMPILE_OTHERS = (
    f"import sys; sys.path[:] = sys.argv[1:]; import {__name__} as own; own.compile_others()"
)


def compile_kernels() -> None:
    """Load every kernel now, not at its first use. Once per install, this compiles them."""
    with _compiling_others_meanwhile():
        calls.load_all()
        steps.load_all()
    compile_others()


def kernels_are_cached() -> bool:
    """Tell whether YAILS's kernels have been compiled already, so that loading them is quick."""
    return all(group.are_cached() for group in (calls, steps, shared, paper_calls))


def compile_others() -> None:
    shared.load_all()
    paper_calls.load_all()
    bexa.compile_kernels()
    decimals.compile_kernel()
    profiles.compile_kernels()


@contextmanager
def _compiling_others_meanwhile() -> Iterator[None]:
    """Numba compiles on one core, so a second process fills its cache. That may fail unnoticed."""
    # The executable of a frozen program is that program, and not Python.
    has_python = bool(sys.executable) and not getattr(sys, "frozen", False)
    if calls.are_cached() or numba.config.NUMBA_NUM_THREADS < 2 or not has_python:
        yield
        return
    command = [sys.executable, "-c", _COMPILE_OTHERS, *sys.path]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as other:
        try:
            yield
            other.wait()
        finally:
            other.kill()
