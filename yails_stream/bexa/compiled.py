"""How BEXA is compiled. Unlike YAILS's kernels, its search makes arrays as it goes."""

from __future__ import annotations

from typing import cast

from yails_stream.compiled.compiling import Function, cached_jit, kernel


def entry(function: Function) -> Function:
    """Let Python call a kernel, without the GIL. It is compiled at first use, and kept on disk."""
    return cast(Function, cached_jit(function, nopython=True, nogil=True, error_model="numpy"))


def allocating_kernel(function: Function) -> Function:
    return kernel(function, allocates=True)
