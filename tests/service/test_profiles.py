"""Profiles as a model's option: the service derives what the library would, and keeps it."""

import asyncio
import sqlite3
import struct
from contextlib import closing
from itertools import islice

import pandas as pd
import pytest
from river import evaluate, metrics

from tests.service.inside import running, until
from tests.service.live import KEY
from yails_service.client import RemoteClassifier
from yails_service.core.state import State
from yails_service.demo import PAST_PAYMENTS
from yails_service.demo.payments import BREACHED, PROFILES, payment_log
from yails_service.store.tables import FORMAT
from yails_stream import ProfiledClassifier, Profiles, RuleSet, YAILSClassifier
from yails_stream.profiles.reading import read_key

pytestmark = pytest.mark.anyio

LOG = list(islice(payment_log(), 6000))
EVENTS = [{"features": x, "label": y} for x, y in LOG]
BY_CARD = {"time": "ts", "entities": ["card"]}


def library(options=PROFILES):
    params = {key: value for key, value in options.items() if key != "label_delay"}
    delay = options.get("label_delay")
    return ProfiledClassifier(Profiles(**params), YAILSClassifier(), label_delay=delay)


def queries(start, end):
    return [{"id": n, "features": LOG[n][0]} for n in range(start, end)]


def labels(start, end):
    return [{"id": n, "label": LOG[n][1]} for n in range(start, end)]


def odds(prediction):
    return {each["label"]: each["probability"] for each in prediction["probabilities"]}


async def count(api, model="default"):
    """The payments of the card "a", as a query without an id finds them."""
    await api.service.traffic.predict(model, {"features": {"ts": 99, "card": "a"}}, True)
    return api.service.registry.loaded[model].unsaved_queries[-1][0]["card.count_1h"]


def pay(id, second=0, **more):
    return {"id": id, "features": {"ts": second, "card": "a", **more}}


@pytest.mark.parametrize(
    ("url", "keep_ids"), [("sqlite", True), ("postgresql", False)], indirect=["url"]
)
async def test_replicas_give_the_librarys_scores_on_one_log_with_late_labels(url, keep_ids):
    options = PROFILES | {"keep_ids": keep_ids}
    local = library(options)
    X = pd.DataFrame([x for x, _ in LOG[:1500]])
    y = [y for _, y in LOG[:1500]]
    local.classifier.learn_many(local.profiles.observe_many(X, y, options["label_delay"]), y)
    async with running(url, crash=True) as one, running(url, crash=True) as other:
        await one.configure(profiles=options)
        await other.learn(EVENTS[:1500])
        for start in range(1500, 2100, 60):
            api = (one, other)[start // 60 % 2]  # neither is told to wait for the other
            batch = queries(start, start + 60)
            answers = [await api.call("predict", **batch[0])]
            answers += (await api.call("predict-batch", queries=batch[1:]))["predictions"]
            expected = [local.predict_proba_one(query["features"]) for query in batch]
            assert list(map(odds, answers)) == expected
            if start >= 1620:
                await api.call("label-batch", labels=labels(start - 120, start - 60))
                for x, label in LOG[start - 120 : start - 60]:
                    local.learn_one(x, label)
            if start == 1800:
                await api.snapshot()
        seq = (await api.info())["seq"]
        files = [await each.export(min_seq=seq) for each in (one, other)]
    async with running(url) as api:
        assert files[0] == files[1] == await api.export()
    stored = ProfiledClassifier.from_bytes(files[0])
    assert stored.profiles.to_bytes() == local.profiles.to_bytes()
    assert stored.classifier.n_learned == local.classifier.n_learned
    assert stored.predict_proba_one(LOG[2100][0]) == local.predict_proba_one(LOG[2100][0])


async def test_a_crash_loses_no_query_and_one_that_is_sent_again_counts_once(sqlite):
    local = library()
    for x, _ in LOG[:400]:
        local.predict_one(x)
    for x, label in LOG[:400]:
        local.learn_one(x, label)
    async with running(sqlite, crash=True) as api:
        await api.configure(profiles=PROFILES)
        await api.call("predict-batch", queries=queries(0, 200))
    async with running(sqlite) as api:
        await api.call("predict-batch", queries=queries(0, 400))
        await api.call("label-batch", labels=labels(0, 400))
        assert await api.export() == local.to_bytes()


async def test_each_query_of_a_burst_sees_those_before_it(api):
    await api.configure(profiles=BY_CARD)
    await asyncio.gather(*(api.call("predict", **pay(n % 30)) for n in range(60)))
    seen = [(await api.read(f"decisions/{n}"))["features"]["card.count_1h"] for n in range(30)]
    assert sorted(seen) == list(range(30))


async def test_only_an_accepted_new_query_with_an_id_is_counted(api):
    await api.configure(profiles=BY_CARD)
    await api.call("predict-batch", queries=[pay(1), pay(None), pay("1"), pay(2)])
    assert (await api.read("decisions/2"))["features"]["card.count_1h"] == 1
    await api.call("predict", 409, **pay(1, second=5))
    for bad in ({"ts": "yesterday"}, {"card.count_1h": 0}):
        refused = await api.call("predict-batch", 422, queries=[pay(3), pay(4, **bad)])
        assert (refused["field"], refused["position"]) == (*bad, 1)
        refused = await api.call("learn", 422, label="ok", **pay(5, **bad))
        assert refused["field"] in bad
    await api.call("predict", 422, features={"ts": "yesterday"})
    await api.configure(label_wait_seconds=0.001)

    async def have_expired():
        return not (await api.read("decisions", status="waiting"))["decisions"]

    await until(have_expired)
    await api.call("predict", **pay(1))
    for _ in range(2):
        await api.call("learn", label="ok", **pay("event"))
    assert await count(api) == await count(api) == 3


async def test_a_batch_that_is_grouped_by_class_keeps_its_order_in_time(api):
    await api.configure(profiles=BY_CARD)
    local, rows = library(BY_CARD), [({"ts": n, "card": n % 7}, n >= 100) for n in range(200)]
    await api.learn([{"features": x, "label": y} for x, y in rows])
    for x, y in rows:
        local.learn_one(x, y)
    assert await api.export() == local.to_bytes()


async def test_default_labels_and_corrections_reach_the_rates(api):
    await api.configure(profiles=BY_CARD, default_label="ok", label_wait_seconds=0.001)
    await api.call("predict-batch", queries=[pay(n, n) for n in range(4)])

    async def are_learned():
        return (await api.info())["n_learned"] == 4

    await until(are_learned)
    await api.call("label", id=2, label="fraud", correct=True)
    await api.call("predict", **pay("next", 9))
    assert (await api.read("decisions/next"))["features"]["card.fraud_rate_1h"] == 0.25


async def test_a_follower_has_profiles_of_its_own_or_none(api):
    await api.configure(profiles=PROFILES)
    by_shop = {"time": "ts", "entities": ["merchant"]}
    expected = {"shops": library(by_shop), "raw": YAILSClassifier()}
    await api.put("/models/shops", json={"follows": "default", "profiles": by_shop})
    await api.put("/models/raw", json={"follows": "default"})
    await api.learn(EVENTS[:300])
    await api.call("predict-batch", queries=queries(300, 400))
    await api.call("label-batch", labels=labels(300, 400))
    for name, local in expected.items():
        for x, label in LOG[:300]:
            local.learn_one(x, label)
        answers = [local.predict_proba_one(x) for x, _ in LOG[300:400]]
        for x, label in LOG[300:400]:
            local.learn_one(x, label)
        given = {each["name"]: each for each in (await api.read("decisions/399"))["followers"]}
        assert odds(given[name]) == answers[-1]
        assert await api.export(name) == local.to_bytes()


async def test_they_are_in_exports_and_checkpoints_and_outlast_a_file_that_has_none(api):
    await api.configure(profiles=BY_CARD)
    await api.call("predict", **pay(1))
    checkpoint, file = await api.call("checkpoints", 201), await api.export()
    await api.call("predict", **pay(2))
    copied = (await api.put("/models/copy/snapshot", content=file)).json()
    assert copied["profiles"] == (await api.info())["profiles"]
    assert (await count(api), await count(api, "copy")) == (2, 1)
    await api.put("/models/default/snapshot", content=YAILSClassifier().to_bytes())
    assert await count(api) == 2
    await api.call(f"checkpoints/{checkpoint['id']}/restore")
    assert await api.export() == file


async def test_the_option_is_checked_shown_and_changed(api):
    for status in (201, 200):
        assert (await api.put("/models/m", json={"profiles": BY_CARD})).status_code == status
    assert (await api.put("/models/m", json={"profiles": PROFILES})).status_code == 409
    bad = {"entities": []}, {"label_delay": "soon"}, {"timezone": "Mars"}, {"max_megabytes": 9999}
    for each in bad:
        assert (
            next(iter(each)) in (await api.configure("m", 422, profiles=BY_CARD | each))["detail"]
        )
    await api.call("predict", model="m", **pay(1))
    info = await api.configure("m", profiles=BY_CARD | {"label_delay": "7d"})
    assert info["derived_features"] == Profiles(**BY_CARD).definitions
    assert await count(api, "m") == 1
    inputs = (await api.get("/v2/models/m")).json()["inputs"]
    assert [each["name"] for each in inputs] == ["ts", "card"]

    assert (await api.put("/models/m/banned-features/card")).status_code == 422
    await api.put("/models/m/banned-features/ts.hour")
    await api.call("predict", model="m", **pay(2))
    assert "ts.hour" not in (await api.read("decisions/2", model="m"))["features"]

    assert (await api.configure("m", profiles=None))["profiles"] is None
    await api.call("predict", model="m", **pay(3, "yesterday"))
    await api.configure("m", profiles=(await api.history("m"))[0]["before"]["profiles"])
    assert await count(api, "m") == 0
    await api.call("label-batch", model="m", labels=[{"id": n, "label": "ok"} for n in (1, 3)])
    assert (await api.info("m"))["n_learned"] == 2


async def test_a_derived_feature_that_is_new_to_the_model_is_no_misspelling(api):
    await api.learn(EVENTS[:50])
    await api.configure(profiles=PROFILES)
    answer = await api.call("predict", features=LOG[50][0] | {"amont": 5})
    rule = await api.call(
        "rules", 201, text="IF card.count_1h > 1 AND card.count_2h > 2 THEN fraud"
    )
    assert (answer["unknown_features"], rule["unknown_features"]) == (["amont"], ["card.count_2h"])


BLOCK = "IF card = a THEN fraud"
WITH_IDS = BY_CARD | {"keep_ids": True}


def refused_field(response):
    assert response.status_code == 422, response.text
    problem = response.json()
    assert "never reaches the model" in problem["detail"]
    assert "keep_ids to true" in problem["detail"]
    return problem["field"]


async def test_a_rule_on_an_id_is_refused_until_ids_are_kept_which_loses_no_count(api):
    await api.configure(profiles=BY_CARD)
    await api.call("predict", **pay(1))
    other = await api.call("rules", 201, text="IF card.count_1h > 9 THEN fraud")
    for method, path in ("POST", ""), ("POST", "/preview"), ("PUT", f"/{other['id']}"):
        for text in (BLOCK, "IF amount > 5 AND ts > 7 THEN fraud"):
            sent = await api.request(method, f"/models/default/rules{path}", json={"text": text})
            assert refused_field(sent) == "text"
    assert (await api.info())["seq"] == other["seq"]

    await api.configure(profiles=WITH_IDS)
    await api.call("rules", 201, text=BLOCK)
    assert (await api.call("predict", **pay(2)))["rule"]["text"] == BLOCK
    assert await count(api) == 2


async def test_no_change_takes_an_id_from_an_experts_rule(api):
    await api.configure(profiles=WITH_IDS)
    ban = f"/models/default/rules/{(await api.call('rules', 201, text=BLOCK))['id']}/ban"
    drop = {"profiles": BY_CARD}
    assert refused_field(await api.patch("/models/default", json=drop)) == "profiles"
    await api.post(ban)
    await api.configure(**drop)
    assert refused_field(await api.delete(ban)) == "id"

    local = library(BY_CARD)
    local.classifier.add_rule(BLOCK)
    for name, model in ("default", local), ("default", local.classifier), ("new", local):
        sent = await api.put(f"/models/{name}/snapshot", content=model.to_bytes())
        assert refused_field(sent) == "profiles"
    assert (await api.call("predict", **pay(1)))["rule"] is None


async def test_no_change_takes_an_id_from_a_served_release(api):
    await api.configure(profiles=WITH_IDS)
    await api.learn(
        [{"features": {"ts": n, "card": "ab"[n % 2]}, "label": n % 2} for n in range(9)]
    )
    rule = await api.call("rules", 201, text="IF card = a THEN 1")
    await api.call("releases", 201)
    await api.delete(f"/models/default/rules/{rule['id']}")
    await api.configure(serve=1)
    assert refused_field(await api.patch("/models/default", json={"profiles": BY_CARD})) == "serve"
    file = library(BY_CARD).to_bytes()
    assert refused_field(await api.put("/models/default/snapshot", content=file)) == "serve"
    await api.configure(profiles=BY_CARD, serve=None)
    assert refused_field(await api.patch("/models/default", json={"serve": 1})) == "serve"


def test_a_rule_is_checked_again_at_its_place_in_the_log():
    state = State(library(WITH_IDS))
    add = {"type": "add_rule", "format": FORMAT, "text": BLOCK}
    add |= dict.fromkeys(["ahead_of", "note", "author"])
    state.apply([{"type": "configure", "changes": {"profiles": BY_CARD}}, add])
    assert "keep_ids to true" in str(state.outcomes[2])
    assert not state.model.expert_rules


@pytest.mark.parametrize(("card", "spelled"), [("c17", "c17"), (17, "17"), ("17", 17)])
async def test_decisions_show_the_ids_that_the_model_never_sees_until_forgotten(api, card, spelled):
    await api.configure(profiles=PROFILES | {"entities": ["card", "merchant"]})
    await api.learn(EVENTS[:200])
    events = [x | {"card": card} for x, _ in LOG[200:204]]
    await api.call("learn", features=events[0], label="fraud")  # its label waits for a day
    answer = await api.call("predict", id="first", features=events[1])
    await api.call("predict", id="other", features=LOG[202][0])
    assert "unknown_features" not in answer
    assert not {"ts", "card", "merchant"} & {
        each["name"] for each in (await api.info())["features"]
    }
    queue = (await api.read("decisions", status="waiting"))["decisions"]
    for decision in (await api.read("decisions/first"), *(d for d in queue if d["id"] == "first")):
        assert events[1].items() <= decision["features"].items()
    assert len(queue) == 2

    forgotten = await api.call("forget", feature="card", value=spelled)
    assert (forgotten["n_decisions"], forgotten["n_examples"]) == (1, 0)
    await api.call("label", 404, id="first", label="fraud")
    queue = (await api.read("decisions", status="waiting"))["decisions"]
    assert [each["id"] for each in queue] == ["other"]
    await api.call("predict", id="later", features=events[3] | {"ts": "2040-01-01"})
    await api.call("predict", id="last", features=events[3] | {"ts": "2040-01-02"})
    seen = (await api.read("decisions/last"))["features"]
    assert (seen["card.seconds_since_first"], seen["card.fraud_count_30d"]) == (86_400, 0)


async def test_forget_reaches_them_in_every_copy(sqlite, tmp_path):
    card = "4000-1234-5678"
    key = struct.pack("q", read_key("card", 0, card))
    async with running(sqlite) as api:
        await api.configure(profiles=PROFILES)
        await api.put("/models/follower", json={"follows": "default", "profiles": BY_CARD})
        await api.learn([{"features": x | {"card": card}, "label": y} for x, y in LOG[:9]])
        await api.call("predict", id=1, features=LOG[9][0] | {"card": card})
        checkpoint = await api.call("checkpoints", 201)
        assert key in await api.export() and key in await api.export("follower")
        await api.call("forget", feature="card", value=card)
        await api.call(f"checkpoints/{checkpoint['id']}/restore")
        traces = key, card.encode(), str(read_key("card", 0, card)).encode()
        assert not any(t in file.read_bytes() for t in traces for file in tmp_path.iterdir())


async def test_a_release_is_served_with_them_and_its_sql_names_their_columns(api):
    await api.configure(profiles=PROFILES)
    await api.learn(EVENTS[:5000])
    release = await api.call("releases", 201)
    assert "card.count_1h" in release["derived_features"]
    await api.configure(serve=1)
    answers = await api.call("predict-batch", queries=queries(5000, 6000), reasons=1)
    page = (await api.read("decisions", limit=1000))["decisions"]
    page += (await api.read("decisions", limit=1000, label="fraud"))["decisions"]
    assert any(each["reasons"][0]["feature"] == "card.count_1h" for each in page)

    rules = RuleSet.from_json((await api.get("/models/default/export?release=1")).text)
    rows = {int(each["id"]): each["features"] for each in page}
    given = {n: answers["predictions"][n - 5000] for n in rows}
    assert [odds(given[n]) for n in rows] == list(map(rules.predict_proba_one, rows.values()))
    asked_again = await api.call("predict", features=page[0]["features"])
    assert asked_again["probabilities"] == page[0]["probabilities"]

    sql = (await api.get("/models/default/export?release=1&format=sql")).text
    assert '\n-- "card.count_1h": "The number of this card\'s events in the last 1h"\n' in sql
    with closing(sqlite3.connect(":memory:")) as database:
        pd.DataFrame(rows.values()).to_sql("events", database)
        found = database.execute(f"SELECT {sql} FROM events").fetchall()
    assert [label for (label,) in found] == [given[n]["label"] for n in rows]

    for profiles in (None, PROFILES | {"spans": ["2h"]}):
        assert "release 1" in (await api.configure(status=409, profiles=profiles))["detail"]
    await api.configure(profiles=None, serve=None)
    await api.configure(status=409, serve=1)


def test_rivers_loop_with_a_delay_scores_the_client_as_the_library(server):
    remote = RemoteClassifier(server.url, "profiled", KEY, profiles=PROFILES).create()
    local, log = library(), [(x | {"n": n}, y) for n, (x, y) in enumerate(LOG[:150])]
    for model in (remote, local):
        for x, label in log[:50]:
            model.learn_one(x, label)
        evaluate.progressive_val_score(log[50:], model, metrics.Accuracy(), delay=40)
    assert server.http.get("/models/profiled/snapshot").content == local.to_bytes()


def causes(x):
    if x["merchant"] in BREACHED:
        yield "merchant"
    if (x["channel"], x["country"]) == ("online", "abroad") and x["amount"] > 150:
        yield from ("channel", "country", "amount")
    if x["card_age_days"] <= 60 and x["ts.hour"] <= 5:
        yield from ("card_age_days", "ts.hour")
    if x["card.count_1h"] >= 2:
        yield "card.count_1h"


def test_the_demos_scorecard_and_reasons_tell_its_true_causes():
    local, log = library(), payment_log()
    for x, label in islice(log, PAST_PAYMENTS):
        local.learn_one(x, label)
    rules = local.classifier.freeze().rules
    tested = {condition.feature for rule in rules for condition in rule.conditions}
    assert len(rules) <= 6 and {rule.label for rule in rules} == {"fraud"}
    assert {"merchant", "country", "card_age_days", "ts.hour", "card.count_1h"} <= tested
    rows = (local.profiles.observe_one(x) for x, _ in islice(log, 10_000))
    named = [
        local.classifier.reasons_one(x)[0].feature in causes(x) for x in rows if any(causes(x))
    ]
    assert sum(named) >= 0.95 * len(named) > 0
