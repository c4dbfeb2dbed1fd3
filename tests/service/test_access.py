"""Keys, and what keeps a service without keys private."""

import re
from pathlib import Path

import pytest
from pydantic import ValidationError

from tests.service.inside import running
from yails_service.api.access import Access
from yails_service.errors import ForbiddenError
from yails_service.settings import Settings

pytestmark = pytest.mark.anyio

OPEN = {"/healthz", "/readyz", "/v2/health/live", "/v2/health/ready"}
EVENT = {"features": {"a": 1}, "label": "x"}


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


async def test_every_documented_route_needs_a_key_and_writes_a_write_key(sqlite):
    async with running(sqlite, api_key="old, new", read_key="reader") as api:
        paths = (await api.get("/openapi.json")).json()["paths"]
        for template in paths.keys() - OPEN:
            for method in paths[template]:
                path = re.sub(r"{\w+}", "1", template)
                for headers in ({}, bearer("wrong"), bearer(""), {"Authorization": "Basic new"}):
                    assert (await api.request(method, path, headers=headers)).status_code == 401
                response = await api.request(method, path, json={}, headers=bearer("reader"))
                is_read = re.search("predict|infer", path) or (
                    method == "get" and not path.endswith("/snapshot")
                )
                assert (response.status_code == 403) == (not is_read), path
        for path in (*OPEN, "/", "/docs"):
            assert (await api.get(path)).status_code == 200
        for key in ("old", "new"):
            response = await api.post("/models/default/learn", json=EVENT, headers=bearer(key))
            assert response.status_code == 200


async def test_a_read_only_key_stores_no_query(sqlite):
    async with running(sqlite, read_key="reader") as api:
        api.headers.update(bearer("reader"))
        await api.call("predict", features={})
        await api.call("predict", 403, features={}, id="q")


async def test_without_a_key_only_our_own_host_names_are_served(sqlite):
    async with running(sqlite, allowed_hosts="Yails.internal") as api:
        for host in ("localhost:8000", "127.0.0.1:8000", "[::1]:8000", "yails.internal"):
            assert (await api.get("/models", headers={"Host": host})).status_code == 200
        for host in ("page.example", "localhost.page.example", "127.0.0.1.page.example:8000"):
            assert (await api.get("/models", headers={"Host": host})).status_code == 403


async def test_what_a_web_page_may_post_unasked_is_refused(api):
    body = b'{"features": {}, "label": "x"}'
    for media_type in ("text/plain", "application/x-www-form-urlencoded", "text/plain;json", ""):
        headers = {"Content-Type": media_type, "Origin": "http://page.example"}
        for path in ("/models/default/learn", "/v2/models/default/infer"):
            assert (await api.post(path, content=body, headers=headers)).status_code == 415
    assert (await api.post("/models/default/checkpoints")).status_code == 201
    headers = {"Content-Type": "Application/JSON; charset=utf-8"}
    assert (await api.post("/models/default/learn", content=body, headers=headers)).is_success


def test_another_address_needs_a_key_or_an_opt_out():
    with pytest.raises(ValidationError, match="YAILS_API_KEY") as caught:
        Settings(host="0.0.0.0", api_key=" , ", database="postgresql://me:secret@db/x")
    assert "secret" not in str(caught.value)
    assert "secret" not in repr(Settings(host="0.0.0.0", api_key="secret"))
    assert Settings(host="0.0.0.0", behind_gateway=True).host == "0.0.0.0"


def test_every_setting_is_documented():
    page = (Path(__file__).parents[2] / "docs" / "operations.md").read_text()
    assert [name for name in Settings.model_fields if f"`YAILS_{name.upper()}`" not in page] == []


def test_the_demo_takes_no_database():
    with pytest.raises(ValidationError, match="throw-away database"):
        Settings(demo=True, database="sqlite:///mine.db")


def test_the_port_that_kubernetes_sets_is_not_ours(monkeypatch):
    monkeypatch.setenv("YAILS_PORT", "tcp://127.0.0.1:80")
    assert Settings().port == 8000


def test_in_another_server_a_service_without_keys_still_keeps_to_loopback():
    outside = ("192.0.2.1", 8000)
    with pytest.raises(ForbiddenError, match="YAILS_API_KEY"):
        Access(Settings()).admit("GET", "/models", {}, outside)
    assert Access(Settings(behind_gateway=True)).admit("GET", "/models", {}, outside)
    for inside in (("::ffff:127.0.0.1", 8000), ("/run/yails.sock", None), None):
        assert Access(Settings()).admit("GET", "/models", {}, inside)
