"""How kernels are compiled: each is translated once, and optimised once with all that call it.

This leans on numba's internals, which is why the project pins numba's minor version.
"""

from __future__ import annotations

import gc
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import cached_property
from types import SimpleNamespace
from typing import Any, Generic, TypeVar, cast

import numba
from llvmlite import binding
from numba.core import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, DefaultPassBuilder
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher, cpu_target
from numba.core.typed_passes import NopythonRewrites
from numba.core.untyped_passes import InlineClosureLikes

from yails_stream.compiled.caching import cache_of

Function = TypeVar("Function", bound=Callable[..., Any])
Result = TypeVar("Result")

_OPTIONS = {"nopython": True, "_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_PASSES_FOR_ALLOCATION = InlineClosureLikes, NopythonRewrites  # comprehensions, array arithmetic


class _KernelCode(JITCodeLibrary):  # type: ignore[misc]
    """One kernel alone. Numba would link and optimise its callees again for every caller."""

    def add_ir_module(self, module: Any) -> None:
        self._final_module.link_in(binding.parse_assembly(str(module)))

    def finalize(self) -> None:
        self._finalized = True

    def _get_module_for_linking(self) -> Any:
        """This is for a caller that numba compiles in its usual way."""
        return _link([self], binding.Linkage.linkonce_odr, exported=())

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0

    @property
    def codegen(self) -> Any:
        return SimpleNamespace(set_env=lambda *_: None) if self._finalized else self._codegen


def _link(kernels: list[_KernelCode], linkage: Any, exported: Collection[str]) -> Any:
    """Return one module with some kernels and all that they lead to."""
    kernels, of_numba = list(kernels), list[Any]()
    for code in kernels:
        for callee in code._linking_libraries:
            found = kernels if isinstance(callee, _KernelCode) else of_numba
            if callee not in found:
                found.append(callee)
    module = kernels[0]._final_module.clone()
    for code in kernels[1:]:
        module.link_in(code._final_module, preserve=True)
    for code in of_numba:
        module.link_in(code._get_module_for_linking(), preserve=True)
    for function in module.functions:
        if not function.is_declaration and function.name not in exported:
            function.linkage = linkage
    return module


class _GroupCode(JITCodeLibrary):  # type: ignore[misc]
    """Several entries. It skips numba's passes for reference counting, of which it has none."""

    def _optimize_final_module(self) -> None:
        options = binding.create_pipeline_tuning_options(speed_level=3)
        # The hot loops are short, and work on whole vectors already.
        options.loop_unrolling = options.loop_vectorization = options.slp_vectorization = False
        builder = binding.create_pass_builder(self._codegen._tm, options)
        builder.getModulePassManager().run(self._final_module, builder)


class _KernelCompiler(Compiler):  # type: ignore[misc]
    def __init__(self, typing: Any, target: Any, library: None, *others: Any) -> None:
        super().__init__(typing, target, _KernelCode(target.codegen(), "kernel"), *others)

    def define_pipelines(self) -> list[Any]:
        pipeline = DefaultPassBuilder.define_nopython_pipeline(self.state)
        needless = () if self.state.flags.nrt else _PASSES_FOR_ALLOCATION
        pipeline.passes[:] = [each for each in pipeline.passes if each[0] not in needless]
        pipeline.finalize()
        return [pipeline]

    def compile_extra(self, function: Any) -> Any:
        """This makes millions of objects, which Python would search for garbage again and again."""
        was_collecting = gc.isenabled()
        gc.disable()
        try:
            return super().compile_extra(function)
        finally:
            if was_collecting:
                gc.enable()


class _Kernel(CPUDispatcher):  # type: ignore[misc]
    def get_call_template(self, args: Any, kws: Any) -> Any:
        """Compile once, where numba would for each literal and each width of integer."""
        wide = [
            types.int64 if isinstance(arg, types.Integer) else types.unliteral(arg) for arg in args
        ]
        return super().get_call_template(wide, kws)


def kernel(function: Function, *, inline: bool = False, allocates: bool = False) -> Function:
    """Compile a function that only entries and other kernels call."""
    options = {**_OPTIONS, "no_cpython_wrapper": True, "forceinline": inline, "_nrt": allocates}
    return cast(Function, _Kernel(function, targetoptions=options, pipeline_class=_KernelCompiler))


def small_kernel(function: Function) -> Function:
    return kernel(function, inline=True)


def view_kernel(function: Function) -> Function:
    """Compile a function that returns part of an array, which numba allows only by inlining it."""
    return cast(Function, numba.jit(inline="always", **_OPTIONS)(function))


def cached_jit(function: Callable[..., Any], **options: Any) -> Any:
    """Return numba's dispatcher, with a cache on disk wherever there is a folder for one."""
    cache = cache_of(function)
    dispatcher = numba.jit(**options)(function)
    dispatcher._cache = cache or dispatcher._cache
    return dispatcher


class Entry(Generic[Result]):
    """A kernel that Python calls, as an attribute of a group of `Entries`.

    The call checks no types: numba's dispatch would cost as much as a prediction.
    """

    def __init__(
        self, function: Callable[..., Result], *signature: Any, nogil: bool = False
    ) -> None:
        self.function, self._signature, self._nogil = function, signature, nogil

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, group: Entries, owner: type) -> Callable[..., Result]:
        group.load_all()
        return cast(Callable[..., Result], vars(group)[self._name])

    def translate(self) -> Any:
        """Return numba's result, whose code is yet to be linked and optimised."""
        jit = numba.jit(nogil=self._nogil, pipeline_class=_KernelCompiler, **_OPTIONS)
        dispatcher = jit(self.function)
        dispatcher.compile(self._signature)
        return dispatcher.overloads[self._signature]


class Entries:
    """A group of entries that is compiled, or loaded from the cache, when one is first used."""

    _is_loaded = False

    def load_all(self) -> None:
        with global_compiler_lock:
            if self._is_loaded:
                return
            context = cpu_target.target_context
            saved = self._cache and self._cache._cache_file.load(self._key)
            if saved:
                code, functions = context.codegen().unserialize_library(saved[0]), saved[1]
            else:
                code, functions = self._compile()
            for name, (description, environment) in functions.items():
                vars(self)[name] = context.get_executable(code, description, environment)
            self._is_loaded = True

    def are_cached(self) -> bool:
        """Tell whether loading them would be quick."""
        is_saved = bool(self._cache) and self._key in self._cache._cache_file._load_index()
        return self._is_loaded or is_saved

    def _compile(self) -> tuple[Any, dict[str, Any]]:
        results = {name: entry.translate() for name, entry in self._entries.items()}
        kernels = [each.library for each in results.values()]
        wrappers = {each.fndesc.llvm_cpython_wrapper_name for each in results.values()}
        code = _GroupCode(cpu_target.target_context.codegen(), "entries")
        code.enable_object_caching()
        code._final_module.link_in(_link(kernels, binding.Linkage.internal, wrappers))
        for each in results.values():
            each.fndesc.typemap = each.fndesc.calltypes = None  # which need not be saved
        functions = {name: (each.fndesc, each.environment) for name, each in results.items()}
        code.finalize()
        if self._cache:
            with suppress(OSError):  # the code runs, though it cannot be kept
                saved = code.serialize_using_object_code(), functions
                self._cache._cache_file.save(self._key, saved)
        return code, functions

    @property
    def _entries(self) -> dict[str, Entry[Any]]:
        return {name: each for name, each in vars(type(self)).items() if isinstance(each, Entry)}

    @cached_property
    def _cache(self) -> Any:
        return cache_of(next(iter(self._entries.values())).function)

    @property
    def _key(self) -> Any:
        """Code is for one kind of processor."""
        return cpu_target.target_context.codegen().magic_tuple()
