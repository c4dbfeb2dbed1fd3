"""Compiled code is reused until something that it was compiled from changes."""

import shutil
import tempfile
from pathlib import Path

import numba
import pytest

import yails_stream
from yails_stream.compiled import caching, compiling

ENTRY = """from yails_stream.compiled.compiling import cached_jit
from yails_stream.data import (
    callee,
)

def entry():
    return callee.limit()
"""
CALLEE = """from yails_stream.compiled.compiling import kernel
from yails_stream.data.constants import LIMIT

@kernel
def limit():
    return LIMIT
"""


def forget_sources():
    for cached in (caching.fingerprint, caching._imports, caching._files):
        cached.cache_clear()


@pytest.fixture
def library(tmp_path, monkeypatch):
    """A copy of the library's sources, from which fingerprints are taken."""
    root = tmp_path / "yails_stream"
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(yails_stream.__file__).parent, root, ignore=ignore)
    monkeypatch.setattr(caching.resources, "files", lambda _: root)
    forget_sources()
    yield root
    forget_sources()


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("edited", "is_stale"),
    [("data/callee.py", True), ("data/constants.py", True), ("data/frames.py", False)],
)
def test_an_edit_to_what_an_entry_imports_changes_its_key(library, newline, edited, is_stale):
    for name, text in {"entry": ENTRY, "callee": CALLEE, "constants": "LIMIT = 1\n"}.items():
        (library / f"data/{name}.py").write_text(text, newline=newline)
    before = caching.fingerprint("yails_stream.data.entry")
    with (library / edited).open("a") as file:
        file.write("LIMIT = 2\n")
    forget_sources()
    assert (caching.fingerprint("yails_stream.data.entry") != before) == is_stale


def run_function():
    """Compile as a new process would, and tell whether the cache served."""

    def answer():
        return 42

    compiled = compiling.cached_jit(answer, nopython=True)
    assert compiled() == 42
    return bool(compiled.stats.cache_hits)


def run_group():
    @compiling.kernel
    def half(number):
        return number // 2

    def of_sum(one, other):
        return half(one + other)

    def of_one(number):
        return half(number)

    class Halves(compiling.Entries):
        mean = compiling.Entry(of_sum, numba.int64, numba.int64)
        half = compiling.Entry(of_one, numba.int64, nogil=True)

    group = Halves()
    was_cached = group.are_cached()
    assert (group.mean(80, 4), group.half(14)) == (42, 7)
    return was_cached


each_way = pytest.mark.parametrize("run_anew", [run_function, run_group])


@each_way
def test_a_new_key_compiles_anew(run_anew, tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    assert [run_anew(), run_anew()] == [False, True]
    monkeypatch.setattr(caching, "fingerprint", lambda _: "edited")
    assert [run_anew(), run_anew()] == [False, True]


@each_way
def test_a_read_only_cache_is_read(run_anew, tmp_path, monkeypatch):
    def refuse(*_, **__):
        raise OSError("Read-only file system")

    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    assert not run_anew()
    # Permissions would not stop root.
    monkeypatch.setattr(tempfile, "TemporaryFile", refuse)
    monkeypatch.setattr(caching.caching.IndexDataCacheFile, "save", refuse)
    assert run_anew()
    monkeypatch.setattr(caching, "fingerprint", lambda _: "edited")
    assert not run_anew()
