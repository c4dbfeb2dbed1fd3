"""What a later release must find in an old database, however differently it learns."""

import gzip
import re
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from tests.service.inside import engine_for, running, sql
from tests.service.stored import FOLDER
from tests.service.stored.__main__ import PARAMS, PROFILES, payment
from tests.service.streams import make_events
from tests.yails.streams import tickets
from yails_service.core.state import State
from yails_service.errors import ServiceError
from yails_service.metrics import Scoreboard
from yails_service.store import migrations, old_actions, tables
from yails_service.store.database import Database
from yails_service.store.records import encode
from yails_stream import YAILSClassifier

FORMATS = sorted(int(re.sub(r"\D", "", path.name)) for path in FOLDER.glob("format-*.sql.gz"))
FOR_EVER = {"query_ttl_seconds": 1e12}  # so that the stored query still waits


def restore(url, format):
    """The fixture is SQLite's. PostgreSQL gets the same tables and rows, in its own types."""
    dump = gzip.decompress((FOLDER / f"format-{format}.sql.gz").read_bytes()).decode()
    if url.startswith("sqlite"):
        with closing(sqlite3.connect(url.removeprefix("sqlite:///"))) as database:
            database.executescript(dump)
        return
    for pattern, replacement in {
        r"\bBLOB\b": "BYTEA",
        r"\bDOUBLE\b": "DOUBLE PRECISION",
        r"INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT": "SERIAL PRIMARY KEY",
        r'WITHOUT ROWID|(DELETE FROM|INSERT INTO) "sqlite_sequence".*': "",
        r"X'(\w*)'": r"'\\x\1'",
    }.items():
        dump = re.sub(pattern, replacement, dump)
    with engine_for(url) as engine, engine.begin() as connection:
        connection.exec_driver_sql(dump)
    sql(url, "SELECT setval('yails_models_key_seq', 100)")


@pytest.mark.anyio
@pytest.mark.parametrize("format", FORMATS)
async def test_an_old_database_opens_whole(url, format):
    restore(url, format)
    async with running(url, crash=True, **FOR_EVER) as api:
        info = await api.info()
        assert info["n_learned"] == info["metrics"]["lifetime"]["n"] == 122
        assert (info["params"]["window"], info["params"]["promote_on"]) == (64, "predict")
        assert {"up", "down", 1} < set(info["classes"])
        assert (await api.get("/models/default/rules")).json()["foreground"]
        assert (await api.read("rules", at=datetime.now(UTC).isoformat()))["foreground"]

        # The request that made the model can be repeated.
        first = {name: info["params"][name] for name in (*PARAMS, "costs")}
        for params, status in [
            (first, 200),
            (first | {"max_rules": 2048}, 409),
            (first | {"max_conditions": 3}, 409),
            ({}, 409),
        ]:
            assert (await api.put("/models/default", json={"params": params})).status_code == status

        events = make_events(120, ids="e")
        assert (await api.learn(events))["duplicates"] == 120
        await api.learn(events[:20], id="batch", status=409)
        assert (await api.learn(events[100:], id="batch"))["duplicates"] == 20
        assert (await api.call("label", id="labelled", label=1))["duplicates"] == 1
        await api.call("label", 409, id="labelled", label="up")
        await api.call("predict", 409, id="labelled", features={})
        waiting = (await api.get("/models/default/decisions/waiting")).json()
        assert (waiting["features"], waiting["status"]) == ({"a": 0.2}, "waiting")
        assert (waiting["reasons"] is None) == (format < 3)
        assert (await api.read("decisions", status="waiting"))["decisions"] == [waiting]
        labelled = (await api.read("decisions", status="labelled"))["decisions"]
        assert [each["id"] for each in labelled] == ["labelled"] * (format > 1)
        again = await api.call("predict", id="waiting", features={"a": 0.2}, reasons=2)
        assert format < 3 or again["reasons"] == waiting["reasons"]
        await api.call("label", 422, id="waiting", label=True)
        seq = (await api.info())["seq"]  # the query may have logged a promotion
        assert (await api.call("label", id="waiting", label="up"))["seq"] == seq + 1
        await api.put("/models/new", json={"follows": "default"})
        await api.call("checkpoints", 201)
    async with running(url) as api:
        assert (await api.info())["n_learned"] == 123

    with engine_for(url) as engine, engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), tables.metadata) == []
    with pytest.raises(sa.exc.IntegrityError):  # as an older replica would try
        sql(url, "UPDATE yails_meta SET format = 2")


@pytest.mark.anyio
async def test_a_default_of_an_earlier_release_is_no_conflict_unless_another_is_named(api):
    await api.put("/models/old", json={"params": {"max_rules": 1024}})
    assert (await api.put("/models/old", json={})).status_code == 200
    assert (await api.put("/models/old", json={"params": {"max_rules": 4096}})).status_code == 409


@pytest.mark.anyio
async def test_format_2_keeps_what_experts_and_auditors_need(sqlite):
    restore(sqlite, 2)
    async with running(sqlite, **FOR_EVER) as api:
        rules = await api.read("rules")  # from the log
        experts = [rule["text"] for rule in rules["foreground"] if rule["expert"]]
        assert (experts, rules["banned_rules"]) == (["IF sky = hail AND a > 0 THEN down"], [])
        past = await api.read("rules", at=datetime.now(UTC).isoformat())
        assert [r["text"] for r in past["foreground"]] == [r["text"] for r in rules["foreground"]]

        await api.call("checkpoints/1/restore")
        info, rules = await api.info(), (await api.get("/models/default/rules")).json()
        assert (info["n_learned"], info["params"]["costs"]) == (122, {"up": 2})
        assert (info["default_label"], info["followers"]) == ("down", ["follower"])
        assert [rule["text"] for rule in rules["foreground"] if rule["expert"]] == [
            "IF sky = hail AND a > 0 THEN down"
        ]
        assert (rules["banned_features"], rules["banned_rules"]) == (["email"], [])
        kinds = {change["kind"] for change in await api.history()}
        assert {"create", "forget", "add_rule", "pin_rule", "allow_rule", "configure"} < kinds
        decision = (await api.get("/models/default/decisions/labelled")).json()
        assert (decision["true_label"], decision["followers"][0]["name"]) == (1, "follower")
        assert (await api.info("follower"))["n_learned"] == 122


@pytest.mark.anyio
async def test_format_3_keeps_profiles_and_what_a_follower_passed_over(url):
    restore(url, 3)
    logged = b"".join(body for (body,) in sql(url, "SELECT body FROM yails_log"))
    assert b'"observe"' in logged and b'"pass_over"' in logged
    async with running(url, **FOR_EVER) as api:
        info, follower = await api.info("cards"), await api.info("picky")
        assert PROFILES.items() <= info["profiles"].items()
        assert (info["n_learned"], follower["n_learned"], follower["n_passed_over"]) == (6, 5, 1)

        async def derived(id):
            features = (await api.read(f"decisions/{id}", model="cards"))["features"]
            return features["card.count_1h"], features["card.fraud_rate_30d"]

        assert await derived("waiting") == (5, 0)  # the fraud, like each backfilled label, waits
        await api.call("label", model="cards", id="waiting", label="ok")
        for id, minute in (("soon", 7), ("later", 2000), ("last", 2001)):
            await api.call("predict", model="cards", features=payment(minute), id=id)
        assert (await derived("soon"))[0] == 7
        assert await derived("last") == (1, pytest.approx(1 / 7))


OLD_MODEL = Path(__file__).parents[1] / "yails" / "stored" / "format-2.yails"
OLD_LAST_ID = 2407
OLD_EXPERT = 'IF note contains "ice" AND temp < -4 THEN skate'


def replayed(records):
    """Return the experts' rules and the bans that an old snapshot and its log lead to."""
    snapshot = encode(Scoreboard().to_json()) + b"\n" + OLD_MODEL.read_bytes()
    old_actions.add_wordings("old", snapshot, records)
    state = State.from_snapshot(snapshot, 0)
    state.apply(records)
    return [*map(str, state.model.expert_rules)], [*map(str, state.model.banned_rules)]


def test_an_old_action_finds_a_rule_that_the_new_learner_has_dropped():
    model = YAILSClassifier.load(OLD_MODEL)
    pinned, banned, edited = [rule for rule in model.foreground if "temp" in str(rule)][1:4]
    flipped = [{"features": x, "label": "play"} for x, _ in tickets(1500, seed=3)]
    actions = [
        {"type": "pin_rule", "id": pinned.id},
        {"type": "ban_rule", "id": banned.id, "version": banned.version},
        {"type": "edit_rule", "id": edited.id, "text": "IF temp > 40 THEN stay"},
        {"type": "edit_rule", "id": edited.id, "text": "IF temp > 45 THEN stay"},
        {"type": "allow_rule", "id": model.banned_rules[0].id},
    ]
    experts = [OLD_EXPERT, str(pinned), "IF temp > 45 THEN stay"]
    assert replayed(flipped + actions) == (experts, [str(banned)])


def test_an_old_action_on_a_rule_of_unknown_wording_lands_on_no_other(caplog):
    new = range(OLD_LAST_ID + 1, OLD_LAST_ID + 5)
    records = [
        {"type": "add_rule", "text": "IF temp > 50 THEN stay"},  # which got the first new id
        *({"features": x, "label": y} for x, y in tickets(50, seed=3)),
        {"type": "ban_rule", "id": new[0]},
        {"type": "ban_rule", "id": new[1]},
        {"type": "pin_rule", "id": new[2]},
        {"type": "edit_rule", "id": new[3], "text": "IF temp > 40 THEN stay"},
    ]
    assert replayed(records) == (
        [OLD_EXPERT, "IF temp > 40 THEN stay"],
        ["IF humidity > 95 THEN play", "IF temp > 50 THEN stay"],
    )
    assert caplog.text.count("is not repeated") == 2


def test_an_upgrade_that_fails_changes_nothing(url, monkeypatch):
    def fail(*_):
        raise OSError("no space left")

    restore(url, 1)
    before = sql(url, "SELECT * FROM yails_models"), sql(url, "SELECT * FROM yails_log")
    monkeypatch.setattr(migrations, "_move_waiting", fail)
    with pytest.raises(ServiceError, match="no space left"):
        Database(url)
    assert (sql(url, "SELECT * FROM yails_models"), sql(url, "SELECT * FROM yails_log")) == before
    assert sql(url, "SELECT * FROM yails_meta") == [(1,)]


@pytest.mark.anyio
@pytest.mark.parametrize("is_old", [False, True])
async def test_only_the_owner_can_read_the_files(sqlite, is_old):
    file = Path(sqlite.removeprefix("sqlite:///"))
    if is_old:
        restore(sqlite, 1)
        file.chmod(0o644)
    async with running(sqlite) as api:
        await api.learn(make_events(1))
        assert [path.stat().st_mode & 0o777 for path in file.parent.iterdir()] == [0o600] * 3
