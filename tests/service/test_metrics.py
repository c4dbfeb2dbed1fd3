"""The live metrics over HTTP and in Prometheus, against the answers that clients were given."""

import pytest
from prometheus_client.parser import text_string_to_metric_families
from sklearn import metrics

from tests.service.streams import make_events

pytestmark = pytest.mark.anyio


async def test_late_labels_score_the_answers_that_were_given(api):
    events, truths, scores = make_events(1500), [], []
    rare = events[0]["label"]
    for start in range(0, 1500, 100):
        part = list(enumerate(events[start : start + 100], start))
        queries = [{"id": id, "features": event["features"]} for id, event in part]
        for answer in (await api.call("predict-batch", queries=queries))["predictions"]:
            scores.append({p["label"]: p["probability"] for p in answer["probabilities"]})
        await api.call("label-batch", labels=[{"id": id, "label": e["label"]} for id, e in part])
        truths += [event["label"] == rare for _, event in part]
    scores = [given.get(rare, 0) for given in scores]

    found = (await api.info())["metrics"]["lifetime"]["per_class"][0]
    assert (found["label"], found["n"]) == (rare, sum(truths))
    assert found["roc_auc"] == pytest.approx(metrics.roc_auc_score(truths, scores), abs=1e-3)
    pr_auc = metrics.average_precision_score(truths, scores)
    assert found["pr_auc"] == pytest.approx(pr_auc, abs=1e-3)

    table = (await api.get("/models/default/thresholds", params={"label": rare})).json()
    (half,) = (row for row in table["thresholds"] if row["threshold"] == 0.5)
    assert half["recall"] == metrics.recall_score(truths, [score >= 0.5 for score in scores])

    blocks = (await api.get("/models/default/timeline", params={"label": rare})).json()["blocks"]
    assert [b["n_positive"] for b in blocks] == [
        sum(truths[i : i + 100]) for i in range(0, 1500, 100)
    ]
    assert sum(block["n_caught"] for block in blocks) / sum(truths) == found["recall"]

    families = text_string_to_metric_families((await api.get("/metrics")).text)
    samples = {(s.name, s.labels.get("class")): s.value for f in families for s in f.samples}
    assert samples["yails_lifetime_roc_auc", rare] == found["roc_auc"]
    assert samples["yails_request_seconds_count", None] >= 1


async def test_a_url_spells_any_label(api):
    await api.learn([{"features": {}, "label": label} for label in (True, 2, 2, "x y")])
    for text, label, n in [("true", True, 1), ("2", 2, 2), ("x y", "x y", 1)]:
        table = (await api.get("/models/default/thresholds", params={"label": text})).json()
        assert (table["label"], table["n_positive"]) == (label, n)
    assert (await api.get("/models/default/thresholds?label=3")).status_code == 404


async def test_an_imported_model_tells_what_its_figures_leave_out(api):
    await api.learn(make_events(50))
    await api.put("/models/copy/snapshot", content=await api.export())
    await api.learn(make_events(10), model="copy")
    found = (await api.info("copy"))["metrics"]
    assert (found["n_unscored"], found["lifetime"]["n"]) == (50, 10)
