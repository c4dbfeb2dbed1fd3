"""A batch that is grouped by class is logged in the order in which the library learns it."""

import pandas as pd
import pytest

from tests.service.inside import running
from tests.service.streams import ask, labels_of, library_model, make_events
from yails_stream.data.ordering import learning_order

pytestmark = pytest.mark.anyio

SORTED = sorted(make_events(400, ids="e"), key=lambda event: event["label"])
MIXED = [SORTED[row] for row in learning_order(pd.factorize(pd.DataFrame(SORTED)["label"])[0])]


async def test_events_are_interleaved_and_replay_alike(url):
    expected = library_model(MIXED).to_bytes()
    async with running(url, crash=True) as api:
        assert (await api.learn(SORTED))["learned"] == 400
        assert await api.export() == expected
    async with running(url) as api:
        assert await api.export() == expected
        assert await api.learn([MIXED[99]]) == {"seq": 100, "learned": 0, "duplicates": 1}


async def test_labels_are_interleaved(api):
    await ask(api, SORTED)
    assert (await api.call("label-batch", labels=labels_of(SORTED)))["learned"] == 400
    assert await api.export() == library_model(MIXED).to_bytes()


async def test_an_error_names_the_position_as_it_was_sent(api):
    await api.configure(classes=["up", "down"])
    await ask(api, SORTED)
    events = [*SORTED[:300], {**SORTED[300], "label": "sideways"}, *SORTED[301:]]
    assert (await api.call("learn-batch", 422, events=events))["position"] == 300
    assert (await api.call("label-batch", 422, labels=labels_of(events)))["position"] == 300
    assert (await api.info())["n_learned"] == 0
