"""What a later release must find in an old database, however differently it learns."""

import gzip
import sqlite3
from contextlib import closing

import pytest

from tests.service.inside import running
from tests.service.stored import FOLDER
from tests.service.streams import make_events


@pytest.mark.anyio
@pytest.mark.parametrize("format", [1])
async def test_an_old_database_opens_whole(sqlite, format):
    dump = gzip.decompress((FOLDER / f"format-{format}.sql.gz").read_bytes()).decode()
    with closing(sqlite3.connect(sqlite.removeprefix("sqlite:///"))) as database:
        database.executescript(dump)
    async with running(sqlite) as api:
        info = await api.info()
        assert info["n_learned"] == info["metrics"]["lifetime"]["n"] == 122
        assert (info["params"]["window"], info["params"]["promote_on"]) == (64, "predict")
        assert set(info["classes"]) == {"up", "down", 1, "1"}
        assert (await api.get("/models/default/rules")).json()["foreground"]

        events = make_events(120, ids="e")
        assert (await api.learn(events))["duplicates"] == 120
        await api.learn(events[:20], id="batch", status=409)
        assert (await api.learn(events[100:], id="batch"))["duplicates"] == 20
        assert (await api.call("label", id="labelled", label=1))["duplicates"] == 1
        await api.call("label", 422, id="waiting", label=True)
        assert (await api.call("label", id="waiting", label="up"))["seq"] == info["seq"] + 1
