"""The page that walks through a fraud team's job says what happens."""

from tests.service.live import Server
from tests.test_docs import EXAMPLE, ROOT


def test_the_walk_through(sqlite, tmp_path):
    page = {}
    with Server(sqlite) as server:
        text = (ROOT / "docs" / "fraud.md").read_text().replace("http://127.0.0.1:8000", server.url)
        for example in EXAMPLE.finditer(text):
            exec(example[2], page)
        champion, challenger = map(page["fraud_figures"], ("payments", "simple"))
        rules = page["call"]("GET", "payments/rules")["foreground"]
        page["http"].close()
    assert champion["roc_auc"] > 0.8 and 0.015 < champion["n"] / 25_000 < 0.025
    assert challenger["n"] == champion["n"] + 2000  # it was not rolled back
    assert page["chosen"]["recall"] > 0.6
    assert page["decision"]["true_label"] == page["served"][page["stopped"]]["label"]
    assert page["decision"]["reasons"][0]["feature"] in ("merchant", "abroad", "amount")
    assert 0 < len(page["scorecard"]) <= 10
    assert (page["restored"]["n_learned"], rules[0]["expert"]) == (25_000, True)
    assert page["restored"]["params"]["costs"]["fraud"] > 1
    email = page["decision"]["features"]["email"].encode()
    assert not any(email in file.read_bytes() for file in tmp_path.iterdir())
