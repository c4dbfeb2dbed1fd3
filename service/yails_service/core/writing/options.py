"""Which options a model may have, when it is made, changed or replaced."""

from dataclasses import asdict
from typing import Any, Literal

from sqlalchemy import Connection

from yails_service.core.classes import Classes, check_distinct
from yails_service.errors import BusyError, InvalidError, NoSuchModelError, StaleError
from yails_service.schemas.models import ModelOptions
from yails_service.settings import Settings
from yails_service.store import catalog
from yails_service.store.catalog import Start
from yails_service.store.log import LogWriter
from yails_service.store.models import ModelRow, lock_model, save_options
from yails_service.store.records import Head

MAX_FOLLOWERS = 8


def create(
    connection: Connection, name: str, start: Start, options: ModelOptions, settings: Settings
) -> bool:
    """Returns whether the name is new. If it is not, nothing changes."""
    if row := catalog.create_model(connection, name, start, settings):
        _set_options(connection, row, options, settings)
    return row is not None


def replace(
    connection: Connection,
    name: str,
    start: Start,
    reason: Literal["import", "restore"],
    read_at: Head | None,
    settings: Settings,
) -> None:
    """What was `read_at` some head may hold a value that is forgotten since, or lack a release."""
    row = lock_model(connection, name)
    if reason == "restore" and row.options.erasures:
        raise BusyError("a value is being forgotten; try again")
    if read_at and (read_at.key, read_at.revision) != (row.key, row.revision):
        raise StaleError(name)
    if (default := row.options.default_label) is not None:
        check_distinct(default, {label: label for label in start.classes}, "default_label")
    catalog.replace_model(connection, row, start, reason, settings)


def configure(connection: Connection, name: str, changes: ModelOptions, settings: Settings) -> int:
    """Returns the `seq` of its record."""
    row = catalog.lock_after_leaders(connection, name, changes.get("follows"))
    before = {name: value for name, value in asdict(row.options).items() if name in changes}
    _set_options(connection, row, changes, settings)
    log = LogWriter(connection, row)
    log.add([{"type": "configure", "changes": changes, "before": before}])
    log.save()
    return row.seq


def _set_options(
    connection: Connection, row: ModelRow, changes: ModelOptions, settings: Settings
) -> None:
    options = row.options
    options.classes = changes.get("classes", options.classes)
    options.outcomes = changes.get("outcomes", options.outcomes)
    options.default_label = changes.get("default_label", options.default_label)
    options.label_wait_seconds = changes.get("label_wait_seconds", options.label_wait_seconds)
    classes, new = Classes(row, settings.max_classes), dict[Any, Any]()
    for label in options.classes or ():
        classes.check(label, new, "classes")
    if options.classes and len(set(options.classes)) < len(options.classes):
        raise InvalidError("classes: one of them is listed twice", field="classes")
    for label in options.outcomes or ():
        classes.check_concluded(label, new, "outcomes")
    if options.default_label is not None:
        classes.check(options.default_label, new, "default_label")

    leader = changes.get("follows", options.follows)
    if leader != options.follows:
        if options.follows:
            catalog.unlink(connection, options.follows, row.name)
        if leader:
            _add_follower(connection, leader, row)
        options.follows = leader
    save_options(connection, row)


def _add_follower(connection: Connection, name: str, follower: ModelRow) -> None:
    try:
        leader = lock_model(connection, name)
    except NoSuchModelError:
        raise InvalidError(f"follows: no model is named {name!r}", field="follows") from None
    if leader.key == follower.key:
        problem = "a model cannot follow itself"
    elif leader.options.follows:
        problem = f"{name!r} is a follower itself; follow {leader.options.follows!r}"
    elif follower.options.followers:
        problem = f"{follower.name!r} has followers, so it cannot be one"
    elif len(leader.options.followers) >= MAX_FOLLOWERS:
        problem = f"a model has at most {MAX_FOLLOWERS} followers"
    else:
        leader.options.followers[follower.name] = follower.key
        save_options(connection, leader)
        return
    raise InvalidError(f"follows: {problem}", field="follows")
