"""The page that walks through a fraud team's job says what happens."""

from tests.service.live import Server
from tests.test_docs import EXAMPLE, ROOT


def test_the_walk_through(sqlite, tmp_path):
    page = {}
    with Server(sqlite) as server:
        text = (ROOT / "docs" / "fraud.md").read_text().replace("http://127.0.0.1:8000", server.url)
        *steps, roll_back = (example[2] for example in EXAMPLE.finditer(text))
        for step in steps:
            exec(step, page)
        card = page["decision"]["features"]["card"].encode()  # which may pay again later
        assert not any(card in file.read_bytes() for file in tmp_path.iterdir())
        exec(roll_back, page)
        challenger = page["call"]("GET", "simple")
        last = page["call"](
            "POST", "payments/predict", {"features": {"merchant": "m77", "amount": 200}}
        )
        sample = list(page["served"])[::10]
        decisions = [page["http"].get(f"/models/payments/decisions/{id}") for id in sample]
        page["http"].close()

    served, scorecard = list(page["served"].values()), page["scorecard"]
    assert page["chosen"]["recall"] > 0.6 and 0 < len(scorecard) <= 10
    kept = [each.json() for each in decisions if each.status_code == 200]  # one card is forgotten
    assert len(kept) > 490 and page["first"]["derived_features"]
    assert all(each["label"] == scorecard.predict_one(each["features"]) for each in kept)
    assert sum(verdict["label"] == "fraud" for verdict in page["verdicts"]) > 20
    causes = "merchant", "abroad", "amount", "card.count_1h", "card.seconds_since_last"
    assert page["decision"]["reasons"][0]["feature"] in causes

    n_frauds, receipt = sum(payment["label"] == "fraud" for payment in served), page["receipt"]
    assert receipt["corrected"] == n_frauds - receipt["duplicates"] > 0
    for key in ("metrics", "live_metrics"):
        figures = page["fraud_figures"](page["report"][key])
        assert figures["n"] == n_frauds and figures["roc_auc"] > 0.8
    assert page["compared"]["payments"] > page["compared"]["simple"] + 0.1

    for drift, moved in zip(page["drifts"], ([], ["abroad"]), strict=True):
        assert [name for name in ("merchant", "amount", "abroad") if drift[name] > 0.1] == moved
    assert "card.count_1h" in drift
    assert any(page["differences"][key] for key in ("added", "removed", "changed"))

    assert (page["restored"]["n_learned"], challenger["n_learned"]) == (27_000, 29_000)
    assert (last["release"], last["source"], last["label"]) == (2, "expert", "fraud")
