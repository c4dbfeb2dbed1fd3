"""Keep compiled code on disk until something that it was compiled from changes."""

from __future__ import annotations

import functools
import hashlib
import re
from collections.abc import Callable
from contextlib import suppress
from importlib import resources
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any

import numba
from numba.core import caching

_IMPORT = re.compile(r"\n *(?:from|import) (yails_stream[\w.]*)(?: import (\([^)]*|.*))?")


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


def cache_of(function: Callable[..., Any]) -> Any:
    """Return numba's cache for a function, or None where there is no folder for one."""
    function.__qualname__ += f"_{fingerprint(function.__module__)}"  # numba files the code under it
    with suppress(RuntimeError, OSError):
        cache = _Cache(function)
        # For a module in a zip file, numba takes the user's cache folder without trying it.
        Path(cache.cache_path).mkdir(parents=True, exist_ok=True)
        return cache
    return None
