"""What routes ask FastAPI for: the caller, the model, and checks that several of them share."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Path, Query, Request
from fastapi.dependencies.models import Dependant

from yails_service.core.live_model import LiveModel
from yails_service.core.service import Service
from yails_service.errors import ForbiddenError, InvalidError
from yails_service.schemas.values import NAME_PATTERN, Seq


@dataclass(slots=True)
class Caller:
    service: Service
    may_write: bool


async def _caller(request: Request) -> Caller:
    caller: Caller = request.scope["caller"]
    return caller


Called = Annotated[Caller, Depends(_caller)]
Name = Annotated[str, Path(examples=["default"], json_schema_extra={"pattern": NAME_PATTERN})]
PathId = Annotated[Seq, Path()]
MinSeq = Annotated[Seq, Query(description="Include the write with this `seq`")]


async def _model(name: Name, caller: Called, min_seq: MinSeq = 0) -> LiveModel:
    return await caller.service.registry.get(name, min_seq)


Model = Annotated[LiveModel, Depends(_model)]


async def _require_write_key(caller: Called) -> None:
    if not caller.may_write:
        raise ForbiddenError("this key is read-only")


# Every method but GET needs it anyway. This is for a GET that shows customers' own values.
NEEDS_WRITE_KEY = Depends(_require_write_key)


async def refuse_stray_parameters(request: Request) -> None:
    """FastAPI ignores a misspelt or repeated query parameter, and answers another question."""
    for name in request.query_params:
        if name not in (known := _query_names(request.scope["route"].dependant)):
            takes = ", ".join(known) or "none"
            detail = f"{name!r} is not a query parameter of this route, which takes {takes}"
            raise InvalidError(detail, field=name)
        if len(request.query_params.getlist(name)) > 1:
            raise InvalidError(f"the query parameter {name!r} is repeated", field=name)


def _query_names(dependant: Dependant) -> list[str]:
    inherited = (name for each in dependant.dependencies for name in _query_names(each))
    return [*(field.alias for field in dependant.query_params), *inherited]
