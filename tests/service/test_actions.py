"""Experts' actions and changed parameters are records: they replay, and replicas agree on them."""

import asyncio
from datetime import UTC, datetime

import pytest

from tests.service.inside import running
from tests.service.streams import library_model, make_events

pytestmark = pytest.mark.anyio

RULES = "/models/default/rules"


async def test_every_action_survives_a_crash_and_reaches_a_replica(url):
    events = make_events(900)
    model = library_model(events[:600])
    pinned, banned, removed = (rule.id for rule in model.foreground[:3])
    added = model.add_rule("IF sky = fog THEN stay").id
    model.edit_rule(added, "IF sky = fog AND a > 0.5 THEN stay")
    model.pin(pinned)
    model.ban_rule(banned)
    model.remove_rule(removed)
    model.ban_feature("g")
    model.mutate({"costs": {"up": 3}})
    for event in events[600:]:
        model.learn_one(event["features"], event["label"])

    async with running(url, crash=True) as one, running(url, crash=True, poll_seconds=3600) as two:
        await one.learn(events[:600])
        assert (await two.call("rules", 201, text="IF sky = fog THEN stay"))["id"] == added
        first_wording = datetime.now(UTC).isoformat()
        await one.put(f"{RULES}/{added}", json={"text": "IF sky = fog AND a > 0.5 THEN stay"})
        await two.call(f"rules/{pinned}/pin")
        await one.call(f"rules/{banned}/ban")
        await two.delete(f"{RULES}/{removed}")
        await one.put("/models/default/banned-features/g")
        await two.configure(params={"costs": {"up": 3}})
        await one.learn(events[600:])
        assert await two.export(min_seq=907) == await one.export() == model.to_bytes()
    async with running(url) as api:
        assert await api.export() == model.to_bytes()
        changes = [change for change in await api.history() if 600 < change["seq"] <= 607]
        firsts = {change["seq"]: change["kind"] for change in changes}
        assert [firsts[seq] for seq in range(601, 608)] == [
            *("add_rule", "edit_rule", "pin_rule", "ban_rule", "remove_rule"),
            *("ban_feature", "configure"),
        ]
        then = (await api.get(RULES, params={"at": first_wording})).json()["foreground"]
        assert then[0]["text"] == "IF sky = fog THEN stay"


async def test_a_mistaken_action_is_not_logged(api):
    await api.configure(classes=["ok", "fraud"])
    assert "'lots'" in (await api.call("rules", 422, text="IF a > lots THEN ok"))["detail"]
    assert "fruad" in (await api.call("rules", 422, text="IF a > 1 THEN fruad"))["detail"]
    await api.call("rules/12345/pin", 404)
    assert (await api.info())["seq"] == 1


async def test_of_two_experts_who_saw_one_version_only_the_first_changes_it(api):
    rule = await api.call("rules", 201, text="IF a > 1 THEN x")
    path = f"{RULES}/{rule['id']}?version={rule['version']}"
    edits = [api.put(path, json={"text": f"IF a > {bound} THEN x"}) for bound in (2, 3)]
    replies = sorted(await asyncio.gather(*edits), key=lambda reply: reply.status_code)
    assert [reply.status_code for reply in replies] == [200, 409]
    assert (await api.get(RULES)).json()["foreground"][0]["text"] == replies[0].json()["text"]


async def test_patch_moves_the_label_and_names_what_cannot_change(api):
    await api.learn([{"features": {}, "label": int(i % 10 == 0)} for i in range(200)])
    before = await api.call("predict", features={})
    params = (await api.configure(params={"costs": {"1": 50}}))["params"]
    after = await api.call("predict", features={})
    assert (before["label"], after["label"]) == (0, 1)
    assert before["probabilities"] == after["probabilities"]

    assert (await api.configure(params=params))["params"] == params
    for bad in ({"window": 64, "costs": None}, {"windw": 64}, {"costs": {"1": -1}}):
        assert next(iter(bad)) in (await api.configure(status=422, params=bad))["detail"]
    assert (await api.info())["params"] == params
