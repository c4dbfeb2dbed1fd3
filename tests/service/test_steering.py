"""Steering can be traced and undone."""

from collections import Counter

import pytest

from tests.service.inside import running, sql
from tests.service.streams import library_model, make_events

pytestmark = pytest.mark.anyio

RULES = "/models/default/rules"


async def latest(api, kind):
    change = (await api.history(kind=kind))[0]
    return change["before"], change["after"]


async def test_the_history_has_each_change_before_and_after(sqlite):
    async with running(sqlite, crash=True) as api:
        path = f"{RULES}/{(await api.call('rules', 201, text='IF email = ann THEN x'))['id']}"
        await api.put(path, json={"text": "IF a > 2 THEN x"})
        await api.delete(path)
        await api.put("/models/default/banned-features/a")
        await api.configure(params={"costs": {"x": 2}}, default_label="x")
        await api.configure(params={"costs": {"x": 3}}, default_label=None)
        await api.call("forget", feature="email", value="ann")
    async with running(sqlite) as api:
        first, second = "IF email = _forgotten_ THEN x", "IF a > 2 THEN x"
        for kind, texts in (
            ("add_rule", [None, first]),
            ("edit_rule", [first, second]),
            ("remove_rule", [second, None]),
        ):
            assert [rule and rule["text"] for rule in await latest(api, kind)] == texts
        assert await latest(api, "ban_feature") == ({"banned": False}, {"banned": True})
        assert await latest(api, "configure") == (
            {"params": {"costs": {"x": 2}}, "default_label": "x"},
            {"params": {"costs": {"x": 3}}, "default_label": None},
        )


async def test_an_outcome_is_concluded_and_never_learned(api):
    await api.configure(classes=["up", "down"])
    text = "IF a > 0.5 THEN review"
    assert '"outcomes"' in (await api.call("rules", 422, text=text))["detail"]
    assert (await api.configure(outcomes=["review"]))["outcomes"] == ["review"]
    assert not (await api.call("rules", 201, text=text))["new_label"]
    await api.learn(make_events(50))
    assert (await api.call("predict", features={"a": 1}, id=1))["label"] == "review"
    assert "never learned" in (await api.call("label", 422, id=1, label="review"))["detail"]
    await api.configure(status=422, outcomes=["up"])
    await api.configure(classes=None)
    await api.call("learn", 422, features={}, label="review")
    await api.configure(status=422, default_label="review")


@pytest.mark.parametrize("made_with", [{}, {"combination": "best"}])
async def test_a_patch_of_params_is_all_or_nothing(api, made_with):
    await api.put("/models/m", json={"params": made_with})
    wanted = {"min_reliability": 0, "costs": {"fraud": 20}}
    params = (await api.configure("m", params=wanted))["params"]
    assert (params.get("min_reliability", 0), params["costs"]) == (0, {"fraud": 20})
    other = "vote" if made_with else "best"
    for bad in ({"combination": other}, {"window": 7}, {"min_utility": 2}):
        await api.configure("m", 422, params={"costs": None, **bad}, label_wait_seconds=5)
    info = await api.info("m")
    assert info["params"] == params and info["label_wait_seconds"] != 5


async def test_the_promotion_counts_are_those_of_the_history(sqlite):
    async def check(api):
        kinds, metrics = (
            Counter(c["kind"] for c in await api.history()),
            (await api.info())["metrics"],
        )
        assert metrics["n_promotions"] == kinds["promotion"] > 0
        assert metrics["n_demotions"] == kinds["demotion"]

    async with running(sqlite, crash=True) as api:
        await api.learn(make_events(300))
        checkpoint = await api.call("checkpoints", 201)
        await api.learn(make_events(1200, seed=1))
        pinned, removed = (await api.read("rules"))["foreground"][:2]
        await api.call(f"rules/{pinned['id']}/pin")
        await api.delete(f"{RULES}/{removed['id']}")
        await check(api)
        await api.call(f"checkpoints/{checkpoint['id']}/restore")
        await api.learn(make_events(300, seed=2))
    async with running(sqlite) as api:
        await check(api)


async def test_the_foreground_just_after_a_change_within_a_batch(api):
    events = make_events(600)
    await api.learn(events)
    seqs = sorted({change["seq"] for change in await api.history()})
    for seq in seqs[len(seqs) // 2], seqs[-1]:
        past = (await api.read("rules", at_seq=seq))["foreground"]
        assert {r["text"] for r in past} == set(map(str, library_model(events[:seq]).foreground))
        await api.snapshot()  # the next is read from the store
    await api.read("rules", 409, at_seq=601)


async def test_places_notes_pins_and_sleep_are_replayed_alike(url):
    wide, narrow = "IF a > 0.5 THEN up", "IF a > 0.5 AND sky = fog THEN down"
    async with running(url, crash=True) as api:
        await api.learn(make_events(600))
        learned, asked = (
            (await api.read("rules"))["foreground"][0],
            {"features": {"a": 0.4, "b": 0.7}},
        )
        before = (await api.call("predict", **asked))["probabilities"]
        pinned = await api.call(f"rules/{learned['id']}/pin")
        assert (pinned["pinned"], pinned["expert"]) == (True, False)
        assert (await api.call("predict", **asked))["probabilities"] == before
        assert (await api.delete(f"{RULES}/{learned['id']}/pin")).status_code == 200

        first = await api.call("rules", 201, text=wide)
        for text in (wide, narrow):
            assert str(first["id"]) in (await api.call("rules", 422, text=text))["detail"]
        assert (await api.info())["seq"] == first["seq"]
        second = await api.call(
            "rules", 201, text=narrow, before=first["id"], note="Fog", author="Ada"
        )
        third = await api.call("rules", 201, text="IF g > 2 THEN up")
        await api.call(f"rules/{third['id']}/move", before=first["id"])
        await api.put("/models/default/banned-features/sky")
        (asleep,) = (await api.read("rules"))["asleep_rules"]
        assert [asleep[key] for key in ("text", "note", "author", "asleep")] == [
            narrow,
            "Fog",
            "Ada",
            True,
        ]
        await api.delete("/models/default/banned-features/sky")
        file = await api.export()

    async with running(url) as api:
        assert await api.export() == file
        a, b, c = first["id"], second["id"], third["id"]
        assert [rule["id"] for rule in (await api.read("rules"))["foreground"][:3]] == [b, c, a]
        assert await latest(api, "move_rule") == ({"order": [b, a, c]}, {"order": [b, c, a]})
        assert [rule["pinned"] for rule in await latest(api, "pin_rule")] == [False, True]
        assert [rule["pinned"] for rule in await latest(api, "unpin_rule")] == [True, False]
        assert (await latest(api, "sleep"))[0]["id"] == (await latest(api, "wake"))[1]["id"] == b


async def test_a_misspelt_label_leaves_no_trace(api, sqlite):
    await api.learn(make_events(100)[:1])
    rule = await api.call("rules", 201, text="IF amont > 5 THEN Up")
    await api.learn(make_events(100))
    await api.put("/models/default/snapshot", content=await api.export())
    await api.learn(make_events(100))
    learned = [each["label"] for each in (await api.info())["metrics"]["recent"]["per_class"]]
    assert sorted(learned) == ["down", "up"]
    await api.delete(f"{RULES}/{rule['id']}")
    await api.learn(make_events(100))
    info = await api.info()
    assert "Up" not in str(info) and "amont" not in str(info)
    assert b"Up" not in sql(sqlite, "SELECT classes FROM yails_models")[0][0]
    assert info["metrics"]["lifetime"]["per_class"][1]["roc_auc"] > 0.6


@pytest.mark.parametrize("label", ["1", True])
async def test_an_event_must_spell_a_label_as_an_experts_rule_does(api, label):
    rule = await api.call("rules", 201, text="IF a > 1 THEN 1")
    refusal = await api.call("learn", 422, features={"a": 0}, label=label)
    assert refusal["field"] == "label"
    await api.delete(f"{RULES}/{rule['id']}")
    await api.call("learn", features={"a": 0}, label=label)
    assert [repr(each) for each in (await api.info())["classes"]] == [repr(label)]
