"""What routes ask FastAPI for: the caller, the model, and checks that several of them share."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, FastAPI, Path, Query, Request

from yails_service.core.live_model import LiveModel
from yails_service.core.service import Service
from yails_service.errors import ForbiddenError, InvalidError
from yails_service.schemas.values import NAME_PATTERN


@dataclass(slots=True)
class Caller:
    service: Service
    may_write: bool


async def _caller(request: Request) -> Caller:
    caller: Caller = request.scope["caller"]
    return caller


Called = Annotated[Caller, Depends(_caller)]
Name = Annotated[str, Path(examples=["default"], json_schema_extra={"pattern": NAME_PATTERN})]
MinSeq = Annotated[int, Query(ge=0, lt=2**63, description="Include the write with this `seq`")]


async def _model(name: Name, caller: Called, min_seq: MinSeq = 0) -> LiveModel:
    return await caller.service.model(name, min_seq)


Model = Annotated[LiveModel, Depends(_model)]


async def _require_write_key(caller: Called) -> None:
    if not caller.may_write:
        raise ForbiddenError("this key is read-only")


# Every method but GET needs it anyway. This is for a GET that shows customers' own values.
NEEDS_WRITE_KEY = Depends(_require_write_key)


def refuse_stray_parameters(app: FastAPI) -> Callable[[Request], Awaitable[None]]:
    """FastAPI ignores a misspelt or repeated query parameter, and answers another question."""

    async def check(request: Request) -> None:
        if not request.query_params:
            return
        operation = app.openapi()["paths"][request.scope["route"].path_format]
        declared = operation[request.method.lower()].get("parameters", [])
        known = [parameter["name"] for parameter in declared if parameter["in"] == "query"]
        for name in request.query_params:
            if name not in known:
                takes = ", ".join(known) or "none"
                detail = f"{name!r} is not a query parameter of this route, which takes {takes}"
                raise InvalidError(detail, field=name)
            if len(request.query_params.getlist(name)) > 1:
                raise InvalidError(f"the query parameter {name!r} is repeated", field=name)

    return check
