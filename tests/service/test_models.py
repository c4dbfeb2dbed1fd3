"""Creating, reading, exporting and deleting models, and the monitoring routes."""

import asyncio
import pickle

import pytest
from prometheus_client.parser import text_string_to_metric_families
from pydantic import TypeAdapter

from tests.service.inside import Api, running
from tests.service.streams import library_model, make_events
from yails_service.api.lifespan import Lifespan
from yails_service.core.service import Service
from yails_service.schemas.models import ModelInfo
from yails_service.schemas.rules import Rules
from yails_service.settings import Settings
from yails_stream import YAILSClassifier

pytestmark = pytest.mark.anyio


async def test_create_list_and_delete(api):
    params = YAILSClassifier.paper().params
    assert (await api.put("/models/shop-1", json={"params": params})).status_code == 201
    await api.call("learn", model="shop-1", features={}, label="a")
    assert (await api.put("/models/shop-1", json={"params": params})).status_code == 200
    assert (await api.put("/models/shop-1", json={"params": {}})).status_code == 409
    assert (await api.info("shop-1"))["params"] == params
    listed = (await api.get("/models")).json()["models"]
    assert listed == [{"name": "default", "seq": 0}, {"name": "shop-1", "seq": 1}]
    assert (await api.delete("/models/shop-1")).status_code == 204
    assert (await api.delete("/models/shop-1")).status_code == 404
    problem = await api.call("predict", 404, model="shop-1", features={})
    assert "PUT /models/shop-1" in problem["detail"]


@pytest.mark.parametrize(
    "params",
    [
        {"windw": 5},
        {"window": -1},
        {"window": "many"},
        {"window": 10**12},
        {"redundancy": ["full"]},
        {"nominal_attributes": "sky"},
        {"seed": 10**30},
    ],
    ids=str,
)
async def test_bad_parameters_are_named(api, params):
    response = await api.put("/models/new", json={"params": params})
    assert response.status_code == 422
    assert next(iter(params)) in response.json()["detail"]
    assert (await api.get("/models/new")).status_code == 404


async def test_parameters_may_not_ask_for_too_much_memory(sqlite):
    async with running(sqlite, max_model_bytes=10 * 2**20) as api:
        response = await api.put("/models/new", json={"params": {"window": 65536}})
        assert response.status_code == 422 and "limit" in response.text


async def test_odd_text_and_numbers_cannot_spoil_a_models_info(api):
    body = b'{"params": {"nominal_attributes": ["\\ud800"]}}'
    assert (await api.put("/models/new", content=body)).status_code == 422
    await api.put("/models/new", json={"params": {"nominal_attributes": ["code"]}})
    await api.call("learn", model="new", features={"code": 1e30}, label="x")
    assert (await api.info("new"))["features"][0]["categories"] == [int(1e30)]


@pytest.mark.parametrize("name", ["a%00b", "a%0A", "%3Cb%3E", "-a", "a" * 129])
async def test_odd_names_are_refused(api, name):
    assert (await api.put(f"/models/{name}")).status_code == 422
    assert (await api.get(f"/models/{name}")).status_code == 404
    assert (await api.delete(f"/models/{name}")).status_code == 404


async def test_info_and_rules_are_the_librarys(api):
    events = make_events(600)
    await api.learn(events)
    model = library_model(events)
    info = TypeAdapter(ModelInfo).validate_python(await api.info(), extra="forbid")
    features = {feature["name"]: feature for feature in info["features"]}
    assert features["sky"]["kind"] == "nominal"
    assert sorted(features["sky"]["categories"]) == ["cloud", "rain", "sun"]
    assert features["a"]["maximum"] == max(event["features"]["a"] for event in events)
    rules = TypeAdapter(Rules).validate_json((await api.get("/models/default/rules")).content)
    assert [rule["text"] for rule in rules["foreground"]] == list(map(str, model.foreground))
    assert [rule["id"] for rule in rules["background"]] == [rule.id for rule in model.background]


async def test_distill(api):
    assert (await api.get("/models/default/distill")).json()["rules"] == []
    events = make_events(400)
    await api.learn(events)
    reply = (await api.get("/models/default/distill")).json()
    expected = library_model(events).distill().rules
    assert [rule["text"] for rule in reply["rules"]] == list(map(str, expected)) != []


async def test_export_import_and_roll_back(api, tmp_path):
    events = make_events(400, ids="e")
    await api.learn(events[:200])
    (tmp_path / "model").write_bytes(file := await api.export())
    assert YAILSClassifier.load(tmp_path / "model").n_learned == 200
    await api.call("learn", features={"a": 0.5}, label=1)

    rolled_back = (await api.put("/models/default/snapshot", content=file)).json()
    assert (rolled_back["seq"], rolled_back["n_learned"]) == (202, 200)
    assert (await api.learn(events))["duplicates"] == 200
    assert await api.export() == library_model(events).to_bytes()
    await api.call("learn", features={}, label=True)  # the class 1 went with the roll-back

    assert (await api.put("/models/copy/snapshot", content=file)).status_code == 201
    assert await api.export("copy") == file


async def test_a_bad_file_changes_nothing(api):
    await api.learn(make_events(20))
    file = await api.export()
    odd_labels = YAILSClassifier()
    odd_labels.learn_one({"a": 1}, ("a", "pair"))
    for bad in (
        b"",
        file[:-9],
        file[:99] + b"!" + file[100:],
        pickle.dumps({}),
        odd_labels.to_bytes(),
    ):
        assert (await api.put("/models/default/snapshot", content=bad)).status_code == 422
    assert await api.export() == file


async def test_prometheus_metrics(api):
    await api.learn(make_events(20))
    await api.call("predict", 404, model="absent", features={})
    await api.info()
    await api.get("/no/such/page")
    samples = {
        (sample.name, *sample.labels.values()): sample.value
        for family in text_string_to_metric_families((await api.get("/metrics")).text)
        for sample in family.samples
    }
    assert samples["yails_learned_total", "default"] == 20
    assert samples["yails_store_up",] == 1
    assert samples["yails_request_seconds_count", "/models/{name}/predict", "404"] == 1
    assert samples["yails_request_seconds_count", "/models/{name}", "200"] == 1
    assert samples["yails_request_seconds_count", "other", "404"] == 1


async def test_it_is_ready_only_once_loaded_and_early_requests_wait(sqlite, monkeypatch):
    may_start, start = asyncio.Event(), Service.start

    async def start_late(service):
        await may_start.wait()
        await start(service)

    monkeypatch.setattr(Service, "start", start_late)
    lifespan = Lifespan(Settings(database=sqlite))
    async with lifespan.context(), Api(lifespan) as api:
        early = asyncio.create_task(api.call("predict", features={}))
        paths = ("/healthz", "/readyz", "/v2/health/ready")
        assert [(await api.get(path)).status_code for path in paths] == [200, 503, 400]
        may_start.set()
        assert (await early)["seq"] == 0
        await api.service.ready.wait()
        assert [(await api.get(path)).status_code for path in paths] == [200, 200, 200]
