"""How BEXA is compiled. Unlike YAILS's kernels, its search makes arrays as it goes."""

from __future__ import annotations

from typing import cast

from yails_stream.compiled.compiling import Function, cached_jit, kernel


def entry(function: Function, *, allocates: bool = False) -> Function:
    """Let Python call a kernel, without the GIL. It is compiled at first use, and kept on disk."""
    options = {"nopython": True, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    return cast(Function, cached_jit(function, _nrt=allocates, **options))


def allocating_entry(function: Function) -> Function:
    return entry(function, allocates=True)


def allocating_kernel(function: Function) -> Function:
    return kernel(function, allocates=True)
