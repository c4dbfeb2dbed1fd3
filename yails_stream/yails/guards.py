"""Keep a model whole through an interrupt, a fork and the end of the program."""

from __future__ import annotations

import _thread
import contextlib
import os
import sys
import threading
import weakref
from collections.abc import Callable
from typing import Any, TypeVar

Result = TypeVar("Result")

_locks: weakref.WeakSet[Any] = weakref.WeakSet()
_making_lock = threading.RLock()
_held_for_fork: list[Any] = []
_changers: dict[threading.RLock, int] = {}  # by lock, the thread that is in mid-change
_lock_of_interrupters = threading.RLock()  # a fork waits for the holder that they interrupted


def new_lock() -> threading.RLock:
    """Return a lock that a fork waits for, so that no child gets a model in mid-change.

    It is re-entrant for the sake of signal handlers. Outside `uninterrupted`, its holder changes
    the model only within one kernel call, so a handler always finds the model whole.
    """
    lock = threading.RLock()
    with _making_lock:
        _locks.add(lock)
    return lock


def _before_fork() -> None:
    _making_lock.acquire()
    _held_for_fork.append(_making_lock)
    for lock in list(_locks):
        lock.acquire()
        _held_for_fork.append(lock)


def _after_fork() -> None:
    while _held_for_fork:
        _held_for_fork.pop().release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork
    )


def uninterrupted(
    lock: threading.RLock, change: Callable[[], Result], stop: threading.Event | None = None
) -> Result:
    """Make a change of several steps under a lock, wholly or not at all.

    Python runs signal handlers only in the main thread, so the change is made in another. An
    interrupt sets `stop`, and is raised once the change has ended.
    """
    # A handler or a finalizer may have come upon the lock's holder, and at Python's very end all
    # other threads have stopped. Such a holder stands still, and waiting for it would never end.
    stands_still = lock._is_owned() or sys.is_finalizing()  # type: ignore[attr-defined]
    changer = _changers.get(lock)
    if changer == threading.get_ident() or (changer and sys.is_finalizing()):
        raise RuntimeError(
            "the model is in the middle of a change that cannot end before this call"
        )

    def make_change() -> Result:
        with _lock_of_interrupters if stands_still else lock:
            _changers[lock] = threading.get_ident()
            try:
                return change()
            finally:
                del _changers[lock]

    if threading.get_ident() != threading.main_thread().ident or sys.is_finalizing():
        return make_change()
    return _in_another_thread(make_change, stop)


def _in_another_thread(change: Callable[[], Result], stop: threading.Event | None) -> Result:
    running, ended = threading.Lock(), threading.Lock()
    results: list[Result] = []
    errors: list[BaseException] = []
    is_wanted = True

    def run() -> None:
        try:
            with running:
                if is_wanted:
                    results.append(change())
        except BaseException as error:
            errors.append(error)
        finally:
            ended.release()

    ended.acquire()
    try:
        try:
            _thread.start_new_thread(run, ())  # unlike Thread.start, this cannot be cut in two
        except RuntimeError:  # once the main script has ended, Python may start no more threads
            run()
        ended.acquire()
    finally:
        is_wanted = False
        if stop:
            stop.set()
        with running:
            pass
    if errors:
        raise errors.pop()
    return results[0]


def in_parallel(work: Callable[[int], None], n_shares: int) -> None:
    """Do each share in a thread. Unlike an executor, this works after the main script has ended."""
    errors: list[BaseException] = []
    threads = []

    def run(share: int) -> None:
        try:
            work(share)
        except BaseException as error:
            errors.append(error)

    own_shares = list(range(n_shares))
    with contextlib.suppress(RuntimeError):  # Python starts no more threads
        while len(own_shares) > 1 and not sys.is_finalizing():
            thread = threading.Thread(target=run, args=(own_shares[-1],), daemon=False)
            thread.start()
            threads.append(thread)
            own_shares.pop()
    for share in own_shares:
        run(share)
    for thread in threads:
        thread.join()
    if errors:
        raise errors.pop()
