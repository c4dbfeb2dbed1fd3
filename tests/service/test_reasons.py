"""The scorecard over HTTP: reasons, which a decision keeps, and exports that are fitted anew."""

import asyncio
import json
import math
import threading
from itertools import islice

import pytest

from tests.service.inside import running
from tests.service.live import KEY
from tests.service.streams import library_model, make_events
from tests.service.test_forgetting import stored
from yails_service.client import RemoteClassifier, RemoteError
from yails_service.core import fitting
from yails_service.demo.payments import payment_stream
from yails_service.store.erasure import MARK
from yails_stream import RuleSet, YAILSClassifier

pytestmark = pytest.mark.anyio

EVENTS = make_events(600)
X = EVENTS[0]["features"]


def as_json(reasons):
    return [reason._asdict() for reason in reasons]


async def decision(api, id, **options):
    return (await api.get(f"/models/default/decisions/{id}", **options)).raise_for_status().json()


async def export(api, **params):
    return await api.get("/models/default/export", params=params)


async def test_reasons_are_the_librarys(api):
    empty = await api.call("predict", features=X, reasons=3, explain=True)
    assert (empty["target"], empty["reasons"], empty["explanation"]["reasons"]) == (None, [], [])
    await api.learn(EVENTS)
    model = library_model(EVENTS)

    plain, reasoned = [
        await api.call("predict", features=X, **more) for more in ({}, {"reasons": 3})
    ]
    assert len(reasoned["reasons"]) == 3
    assert reasoned == plain | {"target": plain["label"], "reasons": as_json(model.reasons_one(X))}
    for label in model.classes:
        answer = await api.call("predict", features=X, reasons=2, target=label)
        assert answer["reasons"] == as_json(model.reasons_one(X, 2, label))

    queries = [{"features": X}, *({"features": X, "reasons": n} for n in (1, 0, None))]
    answers = (await api.call("predict-batch", queries=queries, reasons=2))["predictions"]
    assert [len(answer["reasons"]) for answer in answers[:3]] == [2, 1, 0]
    assert answers[3] == plain


@pytest.mark.parametrize(
    "options", [{"reasons": n} for n in (-1, 1001, "3", True)] + [{"target": "Up", "reasons": 1}]
)
async def test_a_bad_request_for_reasons_is_named(api, options):
    await api.learn(EVENTS[:50])
    queries = [{"features": X}, {"features": X, **options}]
    error = await api.call("predict-batch", 422, queries=queries)
    assert (error["field"], error["position"]) == (next(iter(options)), 1)


async def test_an_explanation_adds_up_unless_an_expert_decides(api):
    await api.learn(EVENTS)
    answer = await api.call("predict", features=X, explain=True)
    told, odds = (
        answer["explanation"],
        {p["label"]: p["probability"] for p in answer["probabilities"]},
    )
    total = told["base"] + sum(reason["points"] for reason in told["reasons"])
    assert total == pytest.approx(math.log(odds[told["target"]] / odds[told["rival"]]))
    assert told["contributions"][0]["points"] > 0

    await api.call("rules", 201, text="IF a >= 0 THEN up")
    told = (await api.call("predict", features=X, explain=True))["explanation"]
    assert told["base"] is None and told["contributions"][0]["points"] is None
    assert [(reason["feature"], reason["points"]) for reason in told["reasons"]] == [("a", 0)]


async def test_a_retry_gets_the_first_answer_and_its_reasons(url):
    query = {"features": X, "id": "q", "reasons": 3}
    flipped = [event | {"label": {"up": "down", "down": "up"}[event["label"]]} for event in EVENTS]
    async with running(url, crash=True) as api:
        await api.learn(EVENTS)
        first = await api.call("predict", **query)
        await api.call("predict", features=X, id="plain")
        await api.learn(flipped)
    async with running(url) as api:
        fresh = await api.call("predict", features=X, reasons=3)
        assert fresh["reasons"] != first["reasons"]
        assert await api.call("predict", **query) == first
        await api.call("label", id="q", label="up")
        queries = [query | {"id": "plain"}, query, query | {"reasons": 1}]
        answers = (await api.call("predict-batch", queries=queries))["predictions"]
        assert answers[0]["seq"] > fresh["seq"] and len(answers[0]["reasons"]) == 3
        assert answers[1:] == [first, first | {"reasons": first["reasons"][:1]}]
        assert (await api.call("predict", features=X, id="q"))["seq"] > fresh["seq"]

        kept = await decision(api, "q")
        assert (kept["target"], kept["reasons"]) == (first["target"], first["reasons"])
        assert (await decision(api, "plain"))["reasons"] is None


async def test_a_reader_sees_no_stored_value(sqlite):
    async with running(sqlite, api_key="writer", read_key="reader") as api:
        api.headers["Authorization"] = "Bearer writer"
        await api.learn(EVENTS)
        answer = await api.call("predict", features={"a": 0.987654}, id="q", reasons=9)
        assert "0.987654" in json.dumps(answer["reasons"])
        api.headers["Authorization"] = "Bearer reader"
        assert "987654" not in json.dumps(await decision(api, "q"))
        await api.call("predict", 403, features={"a": 0.987654}, id="q", reasons=9)
        assert (await api.call("predict", features=X, reasons=1))["reasons"]


async def test_forgetting_reaches_the_reasons_of_other_decisions(url):
    async with running(url) as api:
        await api.delete("/models/default")
        await api.put("/models/default", json={"params": {"text_attributes": ["note"]}})
        await api.call("rules", 201, text='IF note does not contain "zelda" THEN ok')
        await api.call("rules", 201, text='IF note contains "zelda" THEN fraud')
        for id, note in (("hers", "from Zelda"), ("other", "from Yorick")):
            answer = await api.call("predict", features={"note": note}, id=id, reasons=3)
            assert answer["reasons"][0]["value"] == "zelda"
        assert (await api.call("forget", feature="note", value="Zelda"))["n_decisions"] == 1
        (reason,) = (await decision(api, "other"))["reasons"]
        assert reason["value"] == MARK and MARK in reason["text"]
        assert b"zelda" not in stored(url).lower()


async def test_the_rules_and_the_base_are_the_scorecard(api):
    await api.learn(EVENTS)
    listed = (await api.get("/models/default/rules")).json()
    frozen = RuleSet.from_json((await export(api)).text)
    assert {each["label"]: each["points"] for each in listed["base"]} == frozen.base
    assert [rule["points"] for rule in listed["foreground"]] == [r.points for r in frozen.rules]
    assert all(rule.points > 0 for rule in frozen.rules) and len(frozen) > 1


async def test_an_export_is_fitted_anew_and_changes_nothing(api):
    await api.learn(EVENTS)
    before = await api.export()
    model, signs = YAILSClassifier.from_bytes(before), {"a": -1}
    small, monotone, sql = await asyncio.gather(
        export(api, max_rules=3),
        export(api, monotone=json.dumps(signs)),
        export(api, max_rules=2, format="sql"),
    )
    assert RuleSet.from_json(small.text) == model.freeze(3) and small.headers["Yails-Seq"] == "600"
    assert RuleSet.from_json(monotone.text) == model.freeze(monotone=signs)
    assert sql.text == model.freeze(2).to_sql()
    assert await api.export() == before


async def test_a_bad_export_is_named(api):
    await api.learn(EVENTS[:100])
    for params, field in [
        ({"max_rules": 0}, "max_rules"),
        ({"max_rules": 10_001}, "max_rules"),
        ({"monotone": "a=1"}, "monotone"),
        ({"monotone": '{"a": 2}'}, "a"),
        ({"monotone": '{"sky": 1}'}, "sky"),
        ({"monotone": '{"amont": 1}'}, "amont"),
    ]:
        reply = await export(api, **params)
        assert (reply.status_code, reply.json()["field"]) == (422, field)
    await api.put("/models/paper", json={"params": {"combination": "best"}})
    reply = await api.get("/models/paper/export?max_rules=5")
    assert reply.status_code == 422 and "paper" in reply.json()["detail"]
    assert (await api.get("/models/paper/rules")).json()["base"] is None


async def test_a_model_works_on_while_it_is_fitted(api, monkeypatch):
    began, may_end, freeze = threading.Event(), threading.Event(), YAILSClassifier.freeze

    def held(model, *arguments):
        with model._engine.lock:
            began.set()
            assert may_end.wait(60)
            return freeze(model, *arguments)

    await api.learn(EVENTS[:100])
    await api.put("/models/other")
    monkeypatch.setattr(YAILSClassifier, "freeze", held)
    monkeypatch.setattr(fitting, "MOST_AT_ONCE", 1)
    waiting = asyncio.create_task(export(api, max_rules=5))
    await asyncio.to_thread(began.wait, 60)
    await api.learn(EVENTS[100:110])
    assert (await api.call("predict", features=X, reasons=1))["seq"] == 110
    assert (await api.get("/models/other/export?max_rules=5")).status_code == 429
    may_end.set()
    assert (await waiting).headers["Yails-Seq"] == "100"


async def test_the_history_has_the_promotions_that_queries_cause(api):
    await api.configure(params={"promote_on": "predict"})
    payments = [{"features": x, "label": y} for x, y in islice(payment_stream(), 6000)]
    for start in range(0, 6000, 1000):
        part = payments[start : start + 1000]
        await api.call("predict-batch", queries=[{"features": e["features"]} for e in part])
        await api.learn(part)
    changes, metrics = await api.history(), (await api.info())["metrics"]
    kinds = [change["kind"] for change in changes]
    assert kinds.count("promotion") == metrics["n_promotions"] > 0
    assert kinds.count("demotion") == metrics["n_demotions"]
    now, then = [
        (await api.get("/models/default/rules", params=params)).json()["foreground"]
        for params in ({}, {"at": changes[0]["time"]})
    ]
    assert {rule["text"] for rule in then} == {rule["text"] for rule in now}


def test_the_client_gives_reasons_and_rules(server, name):
    server.http.post(f"/models/{name}/learn-batch", json={"events": EVENTS}).raise_for_status()
    remote, model = RemoteClassifier(server.url, name, KEY), library_model(EVENTS)
    assert remote.reasons_one(X) == model.reasons_one(X)
    assert remote.reasons_one(X, 1, "down") == model.reasons_one(X, 1, "down")
    assert remote.freeze() == model.freeze()
    assert remote.freeze(4, {"a": 1}) == model.freeze(4, {"a": 1})
    with pytest.raises(RemoteError, match="sky"):
        remote.freeze(monotone={"sky": 1})
