"""Keep a model whole through an interrupt and through a fork."""

from __future__ import annotations

import _thread
import os
import threading
import weakref
from collections.abc import Callable
from typing import Any, TypeVar

Result = TypeVar("Result")

_locks: weakref.WeakSet[Any] = weakref.WeakSet()
_making_lock = threading.Lock()
_held_for_fork: list[Any] = []


def new_lock() -> threading.Lock:
    """Return a lock that a fork waits for, so that no child gets a model in mid-change."""
    lock = threading.Lock()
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
    lock: threading.Lock, change: Callable[[], Result], stop: threading.Event | None = None
) -> Result:
    """Make a change of several steps under a lock, wholly or not at all.

    Python runs signal handlers only in the main thread, so the change is made in another. An
    interrupt sets `stop`, and is raised once the change has ended.
    """
    if threading.current_thread() is not threading.main_thread():
        with lock:
            return change()
    running, ended = threading.Lock(), threading.Lock()
    results: list[Result] = []
    errors: list[BaseException] = []
    is_wanted = True

    def run() -> None:
        try:
            with running, lock:
                if is_wanted:
                    results.append(change())
        except BaseException as error:
            errors.append(error)
        finally:
            ended.release()

    ended.acquire()
    try:
        _thread.start_new_thread(run, ())  # unlike Thread.start, this cannot be cut in two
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
