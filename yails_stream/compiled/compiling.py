"""How kernels are compiled: once each, and optimised only as part of a call that Python makes.

This leans on numba's internals, which is why the project pins numba's minor version.
"""

from __future__ import annotations

import functools
import hashlib
import re
from collections.abc import Callable
from contextlib import suppress
from importlib import resources
from importlib.resources.abc import Traversable
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Generic, TypeVar, cast

import numba
from numba.core import caching, types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher

Function = TypeVar("Function", bound=Callable[..., Any])
Result = TypeVar("Result")

_IMPORT = re.compile(r"\n *(?:from|import) (yails_stream[\w.]*)(?: import (\([^)]*|.*))?")
_OPTIONS = {"nopython": True, "_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


@functools.cache
def fingerprint(module: str) -> str:
    """Sum up a module's source, and that of all that it imports from the library, at any depth.

    Numba's cache notices changes only in an entry's own file, so this must go into its key.
    """
    modules = [module]
    for name in modules:
        modules += [other for other in _imports(name) if other not in modules]
    content = "".join(map(_source, modules)) + str(bool(numba.config.BOUNDSCHECK))
    return hashlib.sha256(content.encode()).hexdigest()[:16]


@functools.cache
def _imports(module: str) -> list[str]:
    """Parsing the sources would slow every start, so this reads just their import statements."""
    found = []
    for package, names in _IMPORT.findall("\n" + _source(module)):
        found += [package, *(f"{package}.{name}" for name in re.findall(r"\w+", names))]
    return [name for name in dict.fromkeys(found) if name in _files()]


def _source(module: str) -> str:
    file = _files().get(module)  # a frozen program has no sources
    return file.read_text(encoding="utf-8") if file else ""


@functools.cache
def _files() -> dict[str, Traversable]:
    files, folders = {}, [("yails_stream", resources.files("yails_stream"))]
    for package, folder in folders:
        for item in folder.iterdir():
            if item.name.endswith(".py"):
                files[f"{package}.{item.name[:-3]}".removesuffix(".__init__")] = item
            elif item.name != "__pycache__" and item.is_dir():
                folders.append((f"{package}.{item.name}", item))
    return files


class _ChosenFolder(caching.UserProvidedCacheLocator):  # type: ignore[misc]
    """`NUMBA_CACHE_DIR`, even if it is read-only, as in an image that was built with it."""

    def ensure_cache_path(self) -> None:
        Path(self.get_cache_path()).mkdir(parents=True, exist_ok=True)


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    class _impl_class(caching.CompileResultCacheImpl):  # type: ignore[misc]
        _locator_classes = (_ChosenFolder, *caching.CacheImpl._locator_classes)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # the code runs, though it cannot be kept
            super().save_overload(signature, compiled)


def cached_jit(function: Callable[..., Any], **options: Any) -> Any:
    """Return numba's dispatcher, with a cache on disk wherever there is a folder for one."""
    function.__qualname__ += f"_{fingerprint(function.__module__)}"  # numba files the code under it
    dispatcher = numba.jit(**options)(function)
    with suppress(RuntimeError, OSError):
        cache = _Cache(function)
        # For a module in a zip file, numba takes the user's cache folder without trying it.
        Path(cache.cache_path).mkdir(parents=True, exist_ok=True)
        dispatcher._cache = cache
    return dispatcher


class _EntryCode(JITCodeLibrary):  # type: ignore[misc]
    """Skips the passes that numba runs to prune reference counting, of which there is none."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        passes, builder = self._codegen._module_pass_manager(loop_vectorize=False)
        passes.run(self._final_module, builder)


class _KernelCode(_EntryCode):
    """Never run by itself. Numba would optimise it again for every kernel that leads to it."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0

    @property
    def codegen(self) -> Any:
        return SimpleNamespace(set_env=lambda *_: None) if self._finalized else self._codegen


class _EntryCompiler(Compiler):  # type: ignore[misc]
    code: type[_EntryCode] = _EntryCode

    def __init__(self, typing: Any, target: Any, library: None, *others: Any) -> None:
        code = self.code(target.codegen(), "kernels")
        code.enable_object_caching()
        super().__init__(typing, target, code, *others)


class _KernelCompiler(_EntryCompiler):
    code = _KernelCode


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


class Entry(Generic[Result]):
    """A kernel that Python calls. It is compiled, or loaded from numba's cache, at first use.

    The call checks no types: numba's dispatch would cost as much as a prediction.
    """

    def __init__(
        self, function: Callable[..., Result], *signature: Any, nogil: bool = False
    ) -> None:
        self._dispatcher = cached_jit(
            function, nogil=nogil, pipeline_class=_EntryCompiler, **_OPTIONS
        )
        self._signature = signature
        self._compiled: Any = None

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, calls: object, owner: type) -> Callable[..., Result]:
        compiled = vars(calls)[self.name] = self.load()
        return compiled

    def load(self) -> Callable[..., Result]:
        if self._compiled is None:
            # The public way first imports all of numba's and SciPy's linear algebra: 0.3 s.
            cache, context = self._dispatcher._cache, self._dispatcher.targetctx
            with global_compiler_lock:
                if self.is_cached():
                    self._compiled = cache._load_overload(self._signature, context)
                if self._compiled is None:
                    self._dispatcher.compile(self._signature)
                    self._compiled = self._dispatcher.overloads[self._signature]
        call: Callable[..., Result] = self._compiled.entry_point
        return call

    def is_cached(self) -> bool:
        cache = self._dispatcher._cache
        if cache.cache_path is None:
            return False
        key = cache._index_key(self._signature, self._dispatcher.targetctx.codegen())
        return key in cache._cache_file._load_index()


class Entries:
    """A group of entries, each an attribute of a subclass."""

    def load_all(self) -> None:
        for entry in self._entries():
            entry.load()

    def are_cached(self) -> bool:
        return all(entry.is_cached() for entry in self._entries())

    def _entries(self) -> list[Entry[Any]]:
        return [entry for entry in vars(type(self)).values() if isinstance(entry, Entry)]
