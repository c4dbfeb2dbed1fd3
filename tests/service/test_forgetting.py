"""A forgotten value, a banned feature and a deleted model leave no bytes behind."""

import asyncio
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.rules.examples import rule
from tests.service.inside import running, sql, until
from tests.service.streams import ask, labels_of, make_events
from yails_service.core import maintenance, service
from yails_service.core.forgetting import Purger
from yails_service.errors import UnavailableError
from yails_service.store import tables
from yails_service.store.erasure import MARK, Erasure
from yails_stream.rules.json_form import rule_to_json

pytestmark = pytest.mark.anyio

SECRET, OTHER = "zelda.quux@example.com", "yorick.corge@example.com"
FORGET = {"feature": "email", "value": SECRET}


def customers(n, seed=0, ids=None):
    """Every tenth event is the one customer's, and the next is the other's. Both are frauds."""
    events = make_events(n, seed=seed, ids=ids)
    for i, event in enumerate(events):
        email = {0: SECRET, 1: OTHER}.get(i % 10, f"customer{seed}-{i}@example.com")
        event["features"]["email"] = email
        event["label"] = "fraud" if email in (SECRET, OTHER) else "ok"
    return events


def stored(url):
    """All of an SQLite database's files, or all rows of PostgreSQL."""
    if url.startswith("sqlite"):
        folder = Path(url.removeprefix("sqlite:///")).parent
        return b"".join(file.read_bytes() for file in folder.iterdir())
    rows = [row for table in tables.metadata.tables for row in sql(url, f"SELECT * FROM {table}")]
    return b"".join(v if isinstance(v, bytes) else str(v).encode() for row in rows for v in row)


async def test_a_forgotten_value_is_nowhere(url):
    async with running(url) as one, running(url, poll_seconds=3600) as two:
        await one.put("/models/new", json={"follows": "default"})
        await one.learn(customers(600, ids="e"))
        await one.call("rules", 201, text=f"IF email in {{{SECRET}, {OTHER}}} THEN fraud")
        await one.call("checkpoints", 201)
        await one.call("checkpoints", 201, model="new")
        await one.learn(customers(200, seed=1))
        await one.put("/models/default/snapshot", content=await one.export())
        asked = customers(40, seed=2, ids="q")
        await ask(two, asked)
        await two.call("label-batch", labels=labels_of(asked[:20]))
        await two.call("predict", features={}, id=SECRET)
        await two.call("learn", features={}, label="ok", id=SECRET)
        assert SECRET.encode() in stored(url)

        reply = await one.call("forget", **FORGET)
        assert (reply["n_decisions"], reply["n_checkpoints"]) == (5, 2)
        assert reply["n_examples"] > 0 and reply["followers"] == ["new"]
        assert SECRET.encode() not in stored(url) and OTHER.encode() in stored(url)

        # A replica that has not polled must not store the old wording again.
        await two.call("predict", features={"email": OTHER}, id="after")
        receipt = await two.call("label-batch", labels=labels_of(asked[20:]))
        assert (receipt["learned"], receipt["not_found"]) == (18, ["q20", "q30"])
        decision = (await two.get("/models/default/decisions/q1")).json()
        assert "_forgotten_" in decision["rule"]["text"] and OTHER in decision["rule"]["text"]
        for name in ("default", "new"):
            seq = (await two.info(name))["seq"]
            assert await one.export(name, min_seq=seq) == await two.export(name)
            assert SECRET not in json.dumps(await two.history(name))
            await one.call("checkpoints/1/restore", model=name)
            assert SECRET.encode() not in await one.export(name)
            assert (await one.info(name))["n_learned"] == 600
    assert SECRET.encode() not in stored(url)


async def test_a_forget_that_is_cut_off_is_finished_by_the_next_start(url, monkeypatch):
    async def cut_off(*_):
        raise UnavailableError("the store is down")

    asked = customers(10, ids="q")
    with monkeypatch.context() as patch:
        patch.setattr(Purger, "purge", cut_off)
        async with running(url, crash=True) as api:
            await api.learn(customers(100))
            await ask(api, asked)
            await api.call("checkpoints", 201)
            await api.call("forget", 503, **FORGET)
            # Meanwhile nothing brings the value back.
            await api.call("label", 404, id="q0", label="fraud")
            await api.call("checkpoints/1/restore", 429)
    monkeypatch.setattr(maintenance, "ABANDONED_SECONDS", 0)
    async with running(url) as api:

        async def is_finished():
            return sql(url, "SELECT erasing_since FROM yails_models") == [(None,)]

        await until(is_finished)
        assert (await api.info())["n_learned"] == 100
    assert SECRET.encode() not in stored(url)


async def test_forgetting_beside_writes_and_snapshots_loses_no_event(url):
    async def write(api, seed):
        for event in make_events(30, seed=seed):
            await api.call("learn", features=event["features"], label="ok")

    async with running(url, snapshot_every=10) as one, running(url, snapshot_every=10) as two:
        await one.learn(customers(100))
        await asyncio.gather(write(one, 1), write(two, 2), one.call("forget", **FORGET))
        assert await one.export(min_seq=161) == await two.export(min_seq=161)
        assert (await one.info())["n_learned"] == 160
    assert SECRET.encode() not in stored(url)


@pytest.mark.parametrize(
    ("feature", "held", "value", "kept"),
    [
        ("account", 90210777, "90210777", 90210778),
        ("account", 90210777, 90210777.0, "x90210777"),
        ("name", 'Zoë "Z" Ünal', 'Zoë "Z" Ünal', "Zoë"),
        ("note", "Call Zelda  Quux, please", "zelda quux", "Call Zeldas"),
        ("note", "From: Smith, John", "John Smith", "John Smithson"),
        ("born", "1990/2/5", "1990-02-05", "1990-02-06"),
    ],
)
async def test_a_value_is_found_however_it_is_spelt(api, feature, held, value, kept):
    await api.put("/models/m", json={"params": {"text_attributes": ["note"]}})
    for id, item in (("held", held), ("kept", kept)):
        await api.call("predict", model="m", features={feature: item}, id=id)
    assert (await api.call("forget", model="m", feature=feature, value=value))["n_decisions"] == 1
    assert (await api.get("/models/m/decisions/kept")).status_code == 200
    assert (await api.read("traffic", model="m"))["n"] == 1
    await api.call("forget", 422, "m", feature=feature, value=None)


@pytest.mark.parametrize("reader", ["leader", "follower"])
@pytest.mark.parametrize(
    ("params", "held", "value"),
    [
        ({"text_attributes": ["f"]}, "From: Quuxson, Zelda", "Zelda Quuxson"),
        ({"text_attributes": ["f"]}, "请给王小明退款", "王小明"),
        ({}, "0090210777", 90210777),
    ],
)
async def test_a_value_goes_from_all_models_if_one_of_them_reads_it_so(
    sqlite, reader, params, held, value
):
    others = [1, 2, 3] if params == {} else ["hello", "请发货", "thanks"]
    events = [{"features": {"f": f}, "label": f == held} for f in [*others, held] * 50]
    async with running(sqlite) as api:
        for name, options in (("leader", {}), ("follower", {"follows": "leader"})):
            own = params if name == reader else {"nominal_attributes": ["f"]}
            await api.put(f"/models/{name}", json={"params": own, **options})
        await api.learn(events, model="leader")
        for name in ("leader", "follower"):
            await api.call("releases", 201, model=name)
            await api.call("checkpoints", 201, model=name)
        await api.call("predict", model="leader", features={"f": held}, id=1)
        reply = await api.call("forget", model="leader", feature="f", value=value)
        assert (reply["n_examples"], reply["n_decisions"]) == (50, 1)
        for spelling in (held, json.dumps(held)[1:-1], "quuxson", "小明"):
            assert spelling.lower().encode() not in stored(sqlite).lower()
        kept = await api.call("forget", model="leader", feature="f", value=others[0])
        assert kept["n_examples"] == 50


@pytest.mark.parametrize(
    ("before", "value"), [(98764, 98765), ("1990-02-04", "1990-02-05")], ids=["number", "date"]
)
async def test_no_past_rule_singles_out_a_forgotten_number(api, before, value):
    await api.call("rules", 201, text=f"IF {before} < customer <= {value} THEN fraud")
    await api.call("releases", 201)
    await api.call("forget", feature="customer", value=value)
    rules = [change["rule"] for change in await api.history() if change["rule"]]
    rules += (await api.read("releases/1"))["rules"]
    assert {rule["text"] for rule in rules} == {f"IF customer = {MARK} THEN fraud"}


async def test_forgetting_is_finished_when_another_processes_reader_leaves(sqlite, monkeypatch):
    monkeypatch.setattr(service, "READER_SECONDS", 0)
    async with running(sqlite) as api:
        await api.learn(customers(100))
        with closing(sqlite3.connect(sqlite.removeprefix("sqlite:///"))) as backup:
            backup.execute("BEGIN")
            backup.execute("SELECT * FROM yails_log").fetchone()
            assert "is reading the database" in (await api.call("forget", 503, **FORGET))["detail"]
            await api.learn(make_events(1))
            assert api.service.database.is_up and api.service.database.is_wipe_due

        async def is_wiped():
            return not api.service.database.is_wipe_due

        await until(is_wiped)
        assert SECRET.encode() not in stored(sqlite)


@pytest.mark.parametrize(
    ("value", "text", "masked"),
    [
        (7, "IF a <= 7 AND who in {17, 7, 70} THEN 7", "IF a <= 7 AND who in {17, _, 70} THEN 7"),
        (7, 'IF who != "7" THEN x', "IF who != _ THEN x"),
        (1, "IF who is known AND who = True THEN x", "IF who is known AND who = _ THEN x"),
        (7, "IF other = 7 THEN x", "IF other = 7 THEN x"),
        ("a, b", 'IF who in {"a, b", … 9 more} THEN x', "IF who in {_, … 9 more} THEN x"),
        ("1990/2/5", 'IF who = "1990-02-05" THEN x', "IF who = _ THEN x"),
        ("New York", "IF who in {York, New York} THEN x", "IF who in {York, _} THEN x"),
        ("Zelda Q", 'IF who contains "zelda" THEN x', "IF who contains _ THEN x"),
    ],
)
def test_only_the_value_is_masked_in_a_past_rule(value, text, masked):
    assert Erasure(1, "who", value, False).mask_text(text) == masked.replace("_", MARK)


def test_masking_takes_true_for_one_and_leaves_whether_a_value_is_known():
    past = rule_to_json(rule("IF who is known AND who in {True, 2} AND pay is unknown THEN x"))
    masked = Erasure(1, "who", 1, False).mask_rule(past)
    assert masked["text"] == f"IF who is known AND who in {{{MARK}, 2}} AND pay is unknown THEN x"
    erasure = Erasure(1, "who", True, False)
    assert [erasure.trace.is_in({"who": held}) for held in (1, 1.0, 0, None)] == [1, 1, 0, 0]


async def test_a_banned_feature_is_no_longer_stored(url):
    async with running(url) as one, running(url, poll_seconds=3600) as two:
        await two.learn(make_events(10))
        (await one.put("/models/default/banned-features/email")).raise_for_status()
        events = customers(30, ids="q")
        await ask(two, events)
        await two.call("label-batch", labels=labels_of(events[:20]))
        await two.learn(events)
        assert (await two.learn(events))["duplicates"] == 30
        await two.snapshot()
        assert b"@example.com" not in stored(url)
        await one.delete("/models/default/banned-features/email")
        await two.learn(customers(1))
        assert SECRET.encode() in stored(url)


async def test_a_deleted_model_is_gone_from_the_store(url):
    async with running(url, snapshot_every=500) as api:
        await api.put("/models/other")
        for step in range(4):  # the two models' rows share pages
            events = customers(300, seed=step, ids=f"{step}-")
            await api.learn(events)
            await ask(api, events)
            await ask(api, make_events(300, ids=f"{step}-"), "other")
            await api.call("label-batch", labels=labels_of(events[::3]))
        await api.call("checkpoints", 201)
        await api.delete("/models/default")
    assert b"@example.com" not in stored(url)
