"""How BEXA is compiled. Unlike YAILS's kernels, its search makes arrays as it goes."""

from __future__ import annotations

from pathlib import Path
from typing import cast

import numba

from yails_stream.compiled.compiling import Function, fingerprint, kernel

_FINGERPRINT = fingerprint(Path(__file__).parent)


def entry(function: Function) -> Function:
    """Let Python call a kernel, without the GIL. It is compiled at first use, and kept on disk."""
    function.__qualname__ += f"_{_FINGERPRINT}"  # the name under which numba files the code
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def allocating_kernel(function: Function) -> Function:
    return kernel(function, allocates=True)
