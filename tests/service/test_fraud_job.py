"""The page that walks through a fraud team's job says what happens."""

from tests.service.live import Server
from tests.test_docs import EXAMPLE, ROOT


def test_the_walk_through(sqlite, tmp_path):
    page = {}
    with Server(sqlite) as server:
        text = (ROOT / "docs" / "fraud.md").read_text().replace("http://127.0.0.1:8000", server.url)
        for example in EXAMPLE.finditer(text):
            exec(example[2], page)
        challenger = page["call"]("GET", "simple")
        last = page["call"](
            "POST", "payments/predict", {"features": {"merchant": "m77", "amount": 200}}
        )
        page["http"].close()

    served, scorecard = list(page["served"].values()), page["scorecard"]
    assert page["chosen"]["recall"] > 0.6 and 0 < len(scorecard) <= 10
    assert [a["label"] for a in page["answers"]] == [
        scorecard.predict_one(p["features"]) for p in served
    ]
    assert sum(verdict["label"] == "fraud" for verdict in page["verdicts"]) > 20
    assert page["decision"]["reasons"][0]["feature"] in ("merchant", "abroad", "amount")

    n_frauds, receipt = sum(payment["label"] == "fraud" for payment in served), page["receipt"]
    assert receipt["corrected"] == n_frauds - receipt["duplicates"] > 0
    for key in ("metrics", "live_metrics"):
        figures = page["fraud_figures"](page["report"][key])
        assert figures["n"] == n_frauds and figures["roc_auc"] > 0.8

    assert max(feature["drift"] for feature in page["calm"]["features"]) < 0.1
    assert [f["name"] for f in page["traffic"]["features"] if f["drift"] > 0.25] == ["abroad"]
    assert any(page["differences"][key] for key in ("added", "removed", "changed"))

    assert (page["restored"]["n_learned"], challenger["n_learned"]) == (27_000, 29_000)
    assert (last["release"], last["source"], last["label"]) == (2, "expert", "fraud")
    email = page["decision"]["features"]["email"].encode()
    assert not any(email in file.read_bytes() for file in tmp_path.iterdir())
