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
