"""The paper's learner in the service, and parameters as an earlier release gave them."""

import pytest

from tests.paper.test_classifier import EARLIER_DEFAULT, EARLIER_PAPER
from tests.service.streams import make_events
from yails_service.core.state import State
from yails_stream import YAILSClassifier

pytestmark = pytest.mark.anyio


async def test_the_service_learns_as_the_library_does(api):
    assert (await api.put("/models/m", json={"params": EARLIER_PAPER})).status_code == 201
    events, expected = make_events(200), YAILSClassifier.paper(quality="m-estimate")
    await api.configure("m", params=EARLIER_PAPER | {"quality": "m-estimate"})
    await api.learn(events, model="m")
    for event in events:
        expected.learn_one(event["features"], event["label"])
    assert await api.export("m") == expected.to_bytes()


async def test_the_default_takes_its_earlier_parameters_but_not_the_papers(api):
    assert (await api.put("/models/m", json={"params": EARLIER_DEFAULT})).status_code == 201
    await api.configure("m", params=EARLIER_DEFAULT | {"min_utility": 0.5})
    assert (await api.info("m"))["params"]["min_utility"] == 0.5
    assert "paper()" in (await api.configure("m", 422, params={"quality": "paper"}))["detail"]


@pytest.mark.parametrize("make", [YAILSClassifier, YAILSClassifier.paper])
def test_a_logged_change_to_a_parameter_that_has_gone_is_passed_over(make):
    state, params = State(make()), {"search": "full", "match_threshold": 0.7, "min_utility": 0.5}
    state.apply([{"type": "configure", "changes": {"params": params}}])
    assert (state.model.min_utility, state.outcomes) == (0.5, {1: None})
