"""A correction replaces a label in the model, in the metrics and in the decision."""

import random

import pytest

from tests.service.inside import running, until
from tests.service.live import KEY
from tests.service.streams import ask, labels_of, library_model, make_events
from yails_service.client import RemoteClassifier
from yails_service.metrics import Scoreboard
from yails_service.store.checkpoints import add_daily
from yails_service.store.records import decode, encode

pytestmark = pytest.mark.anyio

PAST, EVENTS = make_events(300), make_events(150, seed=1, ids="q")
UPS = [event for event in EVENTS if event["label"] == "up"]


def figures(scores):
    """All but the baselines, whose past answers are not kept."""
    overall = [scores[key] for key in ("n", "accuracy", "kappa", "macro_f1", "log_loss")]
    keys = ("n", "precision", "recall", "roc_auc", "pr_auc")
    by_class = sorted(scores["per_class"], key=lambda each: each["label"])
    return overall + [each[key] for each in by_class for key in keys]


async def all_figures(api, model):
    release = await api.read("releases/1", model=model)
    spans = (await api.info(model))["metrics"], release["metrics"], release["live_metrics"]
    found = [x for each in spans for span in ("recent", "lifetime") for x in figures(each[span])]
    return found + [rule["delivered"] for rule in release["rules"]]


async def test_chargebacks_after_the_default_label_count_as_if_they_had_been_in_time(url):
    async with running(url, crash=True) as api, running(url, crash=True) as replica:
        await api.put("/models/in-time", json={})
        await api.put("/models/challenger", json={"follows": "default"})
        for model in ("default", "in-time"):
            await api.learn(PAST, model=model)
            await api.call("releases", 201, model)
            await ask(api, EVENTS, model)
        await api.call("label-batch", model="in-time", labels=labels_of(EVENTS))
        await api.configure(default_label="down", label_wait_seconds=0.001)

        async def all_defaulted():
            return (await api.info())["n_learned"] == 450

        await until(all_defaulted)
        assert '"correct"' in (await api.call("label", 404, **labels_of(UPS)[0]))["detail"]
        await api.snapshot()
        receipt = await api.call("label-batch", labels=labels_of(EVENTS), correct=True)
        assert (receipt["learned"], receipt["corrected"]) == (0, len(UPS))
        again = await replica.call("label-batch", labels=labels_of(EVENTS), correct=True)
        assert (again["corrected"], again["duplicates"], again["seq"]) == (0, 150, receipt["seq"])
        assert await replica.export(min_seq=receipt["seq"]) == await api.export()

    model = library_model(PAST + [event | {"label": "down"} for event in EVENTS])
    for event in UPS:
        model.relabel(event["features"], "down", "up")
    async with running(url) as api:
        assert await api.export() == await api.export("challenger") == model.to_bytes()
        assert await all_figures(api, "default") == pytest.approx(await all_figures(api, "in-time"))
        assert (await api.info("challenger"))["metrics"] == (await api.info())["metrics"]
        found = await api.read(f"decisions/{UPS[0]['id']}")
        assert [found[key] for key in ("status", "true_label", "corrected_from")] == [
            "labelled",
            "up",
            "down",
        ]
        assert (await api.read("decisions", status="defaulted"))["decisions"] == []


async def test_what_a_correction_may_replace(api):
    await api.configure(classes=["up", "down"])
    await api.call("predict", features={"a": 1}, id=1)
    assert (await api.call("label", id=1, label="up", correct=True))["learned"] == 1
    assert '"correct"' in (await api.call("label", 409, id=1, label="down"))["detail"]
    await api.call("label", 404, id=2, label="down", correct=True)
    await api.call("label", 422, id=1, label="Down", correct=True)
    both = [{"id": 1, "label": "down"}, {"id": 1, "label": "up"}]
    await api.call("label-batch", 409, labels=both, correct=True)
    for label in ("down", "up", "down"):
        assert (await api.call("label", id=1, label=label, correct=True))["corrected"] == 1
        info = await api.info()
        counts = {each["label"]: each["n"] for each in info["metrics"]["lifetime"]["per_class"]}
        assert info["n_learned"] == counts[label] == sum(counts.values()) == 1


async def test_a_correction_leaves_alone_what_never_had_the_old_label(api):
    await api.learn(PAST)
    await ask(api, UPS[:2])
    await api.call("label-batch", labels=labels_of(UPS[:1]))
    await api.call("releases", 201)
    await api.learn(PAST[:150])
    checkpoint = await api.call("checkpoints", 201)
    await api.call("label-batch", labels=labels_of(UPS[1:2]))
    await api.call(f"checkpoints/{checkpoint['id']}/restore")
    model, release = await api.export(), (await api.read("releases"))["releases"]
    await api.call("label", id=UPS[1]["id"], label="down", correct=True)  # it was rolled back
    assert await api.export() == model
    await api.call("label", id=UPS[0]["id"], label="down", correct=True)
    assert await api.export() != model
    assert (await api.read("releases"))["releases"] == release


async def test_a_checkpoint_of_an_import_and_its_log_knows_which_labels_it_has_learned(api):
    await api.learn(PAST)
    await api.put("/models/default/snapshot", content=await api.export())
    await ask(api, UPS[:1])
    await api.call("label-batch", labels=labels_of(UPS[:1]))
    # As for a model that is not loaded: from the store alone, with no new snapshot.
    await api.service.database.write(add_daily, "default", 0, 1)
    daily = (await api.read("checkpoints"))["checkpoints"][0]
    await api.call(f"checkpoints/{daily['id']}/restore")
    await api.call("label", id=UPS[0]["id"], label="down", correct=True)
    model = library_model([*PAST, UPS[0]])
    model.relabel(UPS[0]["features"], "up", "down")
    assert await api.export() == model.to_bytes()


def test_old_events_are_corrected_after_their_cells_were_merged():
    chance, corrected, right = random.Random(0), Scoreboard(), Scoreboard()
    late = []
    for key in range(12_000):
        p = chance.random() ** 30
        label = "fraud" if chance.random() < p else "ok"
        answer = "fraud" if p > 0.5 else "ok", "foreground", ["ok", "fraud"], [1 - p, p], key
        right.add(label, *answer)
        corrected.add("ok" if key % 2 else label, *answer)
        late += [answer] if key % 2 and label == "fraud" else []
    corrected = Scoreboard.from_json(decode(encode(corrected.to_json())))
    for answer in late:
        corrected.correct("ok", "fraud", *answer)
    assert corrected.scores("recent")["per_class"] == right.scores("recent")["per_class"]
    for span in ("recent", "lifetime"):
        assert figures(corrected.scores(span)) == pytest.approx(
            figures(right.scores(span)), abs=0.005
        )
        assert (
            corrected.scores(span)["majority_accuracy"] == right.scores(span)["majority_accuracy"]
        )
    recalls = (
        [r["recall"] for r in b.thresholds("fraud")["thresholds"]] for b in (corrected, right)
    )
    assert next(recalls) == next(recalls)


def test_the_client_corrects(server, name):
    model = RemoteClassifier(server.url, name, KEY)
    model.ask({"a": 1}, "p")
    model.label("p", "ok")
    model.label("p", "fraud", correct=True)
    assert [each["true_label"] for each in model.decisions()] == ["fraud"]
