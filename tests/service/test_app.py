"""`create_app` gives an ordinary application, whose transfers are bounded."""

import asyncio
import json
import re
from contextlib import asynccontextmanager
from urllib.parse import urljoin

import httpx
import pytest
from fastapi import FastAPI

from tests.service.inside import running
from yails_service import create_app
from yails_service.api.transfers import CHUNK_BYTES
from yails_service.settings import Settings

pytestmark = pytest.mark.anyio

EVENT = {"features": {"a": 1}, "label": "x"}
JSON = {"Content-Type": "application/json"}


@asynccontextmanager
async def client(app, outer=None):
    transport = httpx.ASGITransport(outer or app)
    async with (
        app.router.lifespan_context(app),
        httpx.AsyncClient(transport=transport, base_url="http://127.0.0.1") as http,
    ):
        yield http


async def test_added_middleware_sees_learn_and_predict(sqlite):
    app, seen = create_app(Settings(database=sqlite)), []

    @app.middleware("http")
    async def note(request, call_next):
        response = await call_next(request)
        seen.append((request.scope["route"].path, response.status_code))
        return response

    async with client(app) as http:
        await http.post("/models/default/learn", json=EVENT)
        await http.post("/models/default/predict", json={})
        assert (await http.get("/models/default")).json()["n_learned"] == 1
    assert seen == [
        ("/models/{name}/learn", 200),
        ("/models/{name}/predict", 422),
        ("/models/{name}", 200),
    ]


async def test_under_a_prefix_keys_hold_and_the_docs_load(sqlite):
    app, outer = create_app(Settings(database=sqlite, api_key="k")), FastAPI()
    outer.mount("/ml", app)
    async with client(app, outer) as http:
        assert (await http.post("/ml/models/default/learn", json=EVENT)).status_code == 401
        assert (await http.get("/ml/models/default")).status_code == 401
        http.headers["Authorization"] = "Bearer k"
        assert (await http.post("/ml/models/default/learn", json=EVENT)).json()["learned"] == 1
        page = (await http.get("/ml/docs")).text
        links = re.findall(r"""(?:href=|src=|url: )["']([^"']+)""", page)
        assert len(links) == 4 and "//" not in "".join(links)
        for link in links:
            assert (await http.get(urljoin("/ml/docs", link))).status_code == 200


@pytest.mark.parametrize(
    ("method", "path", "field"),
    [
        ("GET", "/models/default/rules?seq=5", "seq"),
        ("GET", "/models/default?min_seq=0&min_seq=0", "min_seq"),
        ("GET", "/models?name=x", "name"),
        ("DELETE", "/models/default?dry_run=1", "dry_run"),
        ("POST", "/models/default/learn?id=1", "id"),
    ],
)
async def test_a_stray_query_parameter_is_refused(api, method, path, field):
    response = await api.request(method, path, json=EVENT)
    assert (response.status_code, response.json()["field"]) == (422, field)
    assert (await api.info(min_seq=0))["n_learned"] == 0


async def test_head_takes_the_parameters_of_get(api):
    replies = [await api.head(f"/models/default?{name}=0") for name in ("min_seq", "seq")]
    assert [reply.status_code for reply in replies] == [200, 422]


async def test_a_body_that_stalls_is_timed_out(sqlite):
    async def silent():
        yield b" " * CHUNK_BYTES
        await asyncio.Event().wait()

    async with running(sqlite, transfer_seconds=0.05) as api:
        response = await api.post("/models/default/learn", content=silent(), headers=JSON)
        assert (response.status_code, response.headers["connection"]) == (408, "close")


async def test_unfinished_bodies_are_counted_and_leave_other_models_room(sqlite):
    go_on, n_waiting = asyncio.Event(), asyncio.Semaphore(0)

    async def body(stalls):
        yield b" " * (2 * CHUNK_BYTES - 100)
        if stalls:
            n_waiting.release()
            await go_on.wait()
        yield b'{"features": {}}'

    async with running(sqlite, max_body_bytes=2 * CHUNK_BYTES) as api:

        async def ask(model, stalls=False):
            path = f"/models/{model}/predict"
            return (await api.post(path, content=body(stalls), headers=JSON)).status_code

        await api.put("/models/other")
        stalled = [asyncio.create_task(ask("default", stalls=True)) for _ in range(4)]
        for _ in stalled:
            await n_waiting.acquire()
        assert (await ask("default"), await ask("other")) == (429, 200)
        await api.call("predict", features={})
        go_on.set()
        assert await asyncio.gather(*stalled) == [200] * 4
        assert await ask("default") == 200


async def test_a_reader_that_stalls_loses_its_reply(sqlite):
    app, sent = create_app(Settings(database=sqlite, transfer_seconds=0.05)), []
    scope = {"type": "http", "method": "GET", "path": "/docs/swagger-ui-bundle.js"}

    async def send(message):
        sent.append(message)
        if len(sent) == 3:
            await asyncio.Event().wait()

    async with client(app):
        await app({**scope, "headers": [], "query_string": b""}, asyncio.Event().wait, send)
    assert [len(message["body"]) for message in sent[1:]] == [CHUNK_BYTES, CHUNK_BYTES]


async def test_a_file_larger_than_every_other_limit_can_be_imported(sqlite):
    async with running(sqlite) as api:
        events = [{"features": {"a": f"{i % 300:04000}"}, "label": i % 3} for i in range(3000)]
        await api.learn(events)
        file = await api.export()
    assert len(file) > CHUNK_BYTES
    async with running(sqlite, max_body_bytes=len(file) // 10) as api:
        assert (await api.put("/models/copy/snapshot", content=file)).status_code == 201
        assert await api.export("copy") == file


@pytest.mark.parametrize("value", [0.5, float("nan")])
async def test_a_large_batch_is_read_as_a_small_one(api, value):
    events = [{"features": {"a": value, "b": "é" * 100}, "label": i % 2} for i in range(1500)]

    async def send(events, **more):
        body = json.dumps({"events": events, **more})
        assert len(body) > CHUNK_BYTES
        return (await api.post("/models/default/learn-batch", content=body, headers=JSON)).json()

    refusal = await send([*events, {"features": {"a": []}, "label": 0}])
    assert (refusal["position"], refusal["field"]) == (1500, "a")
    assert (await send(events, idd="x"))["field"] == "idd"
    assert (await send(events, id=7))["learned"] == 1500
    assert (await send(events, id=7))["duplicates"] == 1500


async def test_a_large_body_may_not_list_more_ids_than_a_small_one(api):
    ids = [f"{n:040}" for n in range(10_001)]
    assert (await api.call("find-batches", 422, ids=ids))["field"] == "ids"
    assert await api.call("find-batches", ids=ids[1:]) == {"seqs": [None] * 10_000}


async def test_a_reply_is_bounded_by_its_size(api):
    await api.learn([{"features": {}, "label": f"{i:04000}"} for i in range(20)])
    refusal = await api.call(
        "predict-batch", 413, queries=[{"features": {}, "explain": True}] * 999
    )
    assert "fewer queries" in refusal["detail"]


async def test_an_answer_names_the_features_that_the_model_does_not_know(api):
    await api.learn([{"features": {"amount": i, "city": "a"}, "label": i > 9} for i in range(20)])
    assert "unknown_features" not in await api.call("predict", features={"amount": 3})
    answer = await api.call("predict", features={"Amount": 3, "city": "new", "ctiy": None})
    assert answer["unknown_features"] == ["Amount", "ctiy"]
    rule = await api.call("rules", 201, text="IF zone = a THEN true")
    assert "unknown_features" not in await api.call("predict", features={"zone": "b"})
    await api.delete(f"/models/default/rules/{rule['id']}")
    assert (await api.call("predict", features={"zone": "b"}))["unknown_features"] == ["zone"]


async def test_unsigned_64_bit_codes_stay_apart(api):
    await api.put("/models/m", json={"params": {"nominal_attributes": ["site"]}})
    events = [{"features": {"site": 2**64 - 1 - i % 2}, "label": i % 2} for i in range(100)]
    await api.learn(events, model="m", id="once")
    for event in events[:2]:
        answer = await api.call("predict", model="m", features=event["features"])
        assert answer["label"] == event["label"]
