"""Write the fixture for today's format: `python -m tests.service.stored`.

Once a format is released its fixture stays as it is; a new format gets a new file.
"""

import asyncio
import gzip
import sqlite3
import tempfile
from contextlib import closing

from tests.service.inside import running
from tests.service.stored import FOLDER
from tests.service.streams import make_events
from yails_service.store.checkpoints import add_on_request
from yails_service.store.tables import FORMAT

PARAMS = {"window": 64, "max_rules": 16, "promote_on": "predict", "nominal_attributes": ["sky"]}
PROFILES = {"time": "ts", "entities": ["card"], "amounts": ["amount"], "label_delay": "1d"}


def payment(minute):
    return {"ts": 60 * minute, "card": "a", "amount": 5}


async def fill(url):
    """A snapshot, then a log that holds each kind of record, and rows in every table."""
    events, path = make_events(120, ids="e"), "/models/default"
    async with running(url, crash=True) as api:
        await api.delete(path)
        await api.put(path, json={"params": PARAMS, "default_label": "down"})
        await api.put("/models/follower", json={"params": PARAMS, "follows": "default"})
        await api.learn(events[:100])
        await api.call("releases", 201, note="first", author="Ada")
        await api.call("forget", feature="sky", value="fog")
        await api.learn(events[100:], id="batch")
        queries = [{"features": event["features"]} for event in events]
        await api.call("predict-batch", queries=queries)
        assert (await api.info())["seq"] > 121, "no query was logged"
        await api.call("predict", features={"a": 0.1, "b": None}, id="labelled")
        await api.call("predict", features={"a": 0.2}, id="waiting", reasons=2)
        await api.call("label", id="labelled", label="up")
        await api.call("label", id="labelled", label=1, correct=True)
        await api.call("learn", features={"a": 0.3, "sky": True}, label="2", weight=2.0)

        texts = [f"IF sky = {sky} THEN down" for sky in ("hail", "snow", "mist")]
        edited, removed, banned = [(await api.call("rules", 201, text=t))["id"] for t in texts]
        await api.put(f"{path}/rules/{edited}", json={"text": "IF sky = hail AND a > 0 THEN down"})
        await api.call(f"rules/{edited}/move", before=banned)
        learned = (await api.read("rules"))["foreground"][-1]["id"]
        await api.call(f"rules/{learned}/pin")
        await api.delete(f"{path}/rules/{learned}/pin")
        await api.delete(f"{path}/rules/{removed}")
        await api.call(f"rules/{banned}/ban")
        await api.delete(f"{path}/rules/{banned}/ban")
        for feature in ("name", "email"):
            await api.put(f"{path}/banned-features/{feature}")
        await api.delete(f"{path}/banned-features/name")
        await api.call("releases", 201, max_rules=2)
        await api.call("releases", 201)
        await api.delete(f"{path}/releases/3")
        await api.configure(params={"costs": {"up": 2}}, serve=2)
        await api.read("traffic")  # which stores the queries
        await api.service.database.write(add_on_request, "default", 1)  # it keeps the log too
        await fill_profiles(api)


async def fill_profiles(api):
    """Payments in a snapshot, in the log and in waiting. The follower cannot read the last one."""
    await api.put("/models/cards", json={"profiles": PROFILES})
    other_clock = {"time": "seen", "entities": ["card"]}
    await api.put("/models/picky", json={"follows": "cards", "profiles": other_clock})
    events = [{"features": payment(n), "label": "ok" if n else "fraud"} for n in range(4)]
    await api.learn(events, model="cards")
    await api.snapshot("cards")
    await api.call("predict", model="cards", features=payment(4), id="labelled")
    await api.call("label", model="cards", id="labelled", label="ok")
    await api.call("predict", model="cards", features=payment(5), id="waiting")
    await api.call("learn", model="cards", features=payment(6) | {"seen": "never"}, label="ok")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(fill(f"sqlite:///{folder}/yails.db"))
        with closing(sqlite3.connect(f"{folder}/yails.db")) as database:
            dump = "\n".join(database.iterdump())
    (FOLDER / f"format-{FORMAT}.sql.gz").write_bytes(gzip.compress(dump.encode(), mtime=0))
