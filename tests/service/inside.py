"""The whole service inside the test's own process, which starts far quicker than a server."""

import asyncio
from contextlib import asynccontextmanager, contextmanager

import httpx
import sqlalchemy as sa

from yails_service.api.app import build_routes
from yails_service.api.dispatch import Dispatcher
from yails_service.api.lifespan import Lifespan
from yails_service.settings import Settings

ROUTES = build_routes()  # shared, since FastAPI takes a while over the first request to each


class Api(httpx.AsyncClient):
    """An HTTP client with short forms for the default model."""

    def __init__(self, lifespan):
        transport = httpx.ASGITransport(Dispatcher(ROUTES, lifespan))
        super().__init__(transport=transport, base_url="http://127.0.0.1")
        self.service = lifespan.service()

    async def call(self, operation, status=200, model="default", **body):
        response = await self.post(f"/models/{model}/{operation}", json=body)
        assert response.status_code == status, response.text
        return response.json()

    async def learn(self, events, **more):
        return await self.call("learn-batch", events=events, **more)

    async def info(self, model="default", **params):
        return (await self.get(f"/models/{model}", params=params)).raise_for_status().json()

    async def read(self, path, code=200, model="default", **params):
        response = await self.get(f"/models/{model}/{path}", params=params)
        assert response.status_code == code, response.text
        return response.json()

    async def export(self, model="default", **params):
        response = await self.get(f"/models/{model}/snapshot", params=params)
        return response.raise_for_status().content

    async def configure(self, model="default", status=200, **changes):
        response = await self.patch(f"/models/{model}", json=changes)
        assert response.status_code == status, response.text
        return response.json()

    async def history(self, model="default", **params):
        """All pages."""
        changes = []
        while params.get("before", 0) is not None:
            response = await self.get(f"/models/{model}/history", params=params)
            changes += response.raise_for_status().json()["changes"]
            params["before"] = response.json()["next"]
        return changes

    async def snapshot(self, model="default"):
        await (await self.service.registry.get(model)).snapshot()


@asynccontextmanager
async def running(url, *, crash=False, **settings):
    """With `crash`, the service ends without its last snapshots."""
    lifespan = Lifespan(Settings(database=url, **settings))
    async with lifespan.context(), Api(lifespan) as api:
        while not api.service.ready.is_set():
            assert not lifespan.failure
            await asyncio.sleep(0.001)
        try:
            yield api
        finally:
            if crash:
                api.service.registry.loaded.clear()


@contextmanager
def engine_for(url):
    engine = sa.create_engine(url.replace("postgresql:", "postgresql+psycopg:"))
    try:
        yield engine
    finally:
        engine.dispose()


def sql(url, statement, **values):
    """Run one statement behind the service's back."""
    with engine_for(url) as engine, engine.begin() as connection:
        result = connection.execute(sa.text(statement), values)
        return [tuple(row) for row in result] if result.returns_rows else None


async def until(condition):
    """Wait for what the service does by itself."""
    async with asyncio.timeout(60):
        while not await condition():
            await asyncio.sleep(0.02)
