"""The Open Inference Protocol (KServe v2) over REST, with binary tensors."""

from collections.abc import Callable, Sequence
from importlib.metadata import version
from typing import Annotated, Any, NamedTuple, NotRequired

from fastapi import APIRouter, Header, Request, Response
from pydantic import Field, TypeAdapter, ValidationError
from typing_extensions import TypedDict

from yails_service.api import parsing, tensors
from yails_service.api.dependencies import Called, Model
from yails_service.api.responses import json_response
from yails_service.api.tensors import Datatype, Tensor, TensorMetadata
from yails_service.core.time_slices import Scheduler
from yails_service.errors import InvalidError, TooLargeError
from yails_service.schemas.encoding import to_bytes
from yails_service.schemas.traffic import Prediction, Query
from yails_service.schemas.values import MAX_BATCH, Features, Label, label_text
from yails_stream import Feature

JSON_LENGTH = "Inference-Header-Content-Length"


class OutputParameters(TypedDict, total=False):
    binary_data: bool


class RequestedOutput(TypedDict):
    name: str
    parameters: NotRequired[OutputParameters | None]


class RequestParameters(TypedDict, total=False):
    binary_data_output: bool


class InferenceRequest(TypedDict):
    inputs: Annotated[list[Tensor], Field(min_length=1, fail_fast=True)]
    id: NotRequired[str | None]
    outputs: NotRequired[Annotated[list[RequestedOutput], Field(max_length=16)] | None]
    parameters: NotRequired[RequestParameters | None]


class InferenceResponse(TypedDict):
    model_name: str
    id: NotRequired[str]
    parameters: NotRequired[dict[str, str]]
    outputs: list[Tensor]


class ModelMetadata(TypedDict):
    name: str
    platform: str
    inputs: list[TensorMetadata]
    outputs: list[TensorMetadata]


class ServerMetadata(TypedDict):
    name: str
    version: str
    extensions: list[str]


class Output(NamedTuple):
    datatype: Datatype
    rank: int
    compute: Callable[[list[Prediction], list[Label]], tuple[list[int], list[Any]]]


def _per_row(datatype: Datatype, value: Callable[[Prediction], object]) -> Output:
    return Output(datatype, 1, lambda rows, _: ([len(rows)], [value(row) for row in rows]))


def _text(label: Label | None) -> str:
    """A tensor has one type, and labels have several."""
    return "" if label is None else label_text(label)


def _probabilities(rows: list[Prediction], classes: list[Label]) -> tuple[list[int], list[Any]]:
    by_label = ({p["label"]: p["probability"] for p in row["probabilities"]} for row in rows)
    return [len(rows), len(classes)], [row.get(key, 0.0) for row in by_label for key in classes]


OUTPUTS = {
    "label": _per_row("BYTES", lambda row: _text(row["label"])),
    "probabilities": Output("FP64", 2, _probabilities),
    "classes": Output("BYTES", 1, lambda _, classes: ([len(classes)], list(map(_text, classes)))),
    "source": _per_row("BYTES", lambda row: row["source"]),
    "rule": _per_row("BYTES", lambda row: row["rule"]["text"] if row["rule"] else ""),
}

_REQUEST = TypeAdapter(InferenceRequest)
_FEATURES = TypeAdapter(Features)
_EXAMPLE = {"inputs": [{"name": "temp", "datatype": "FP64", "shape": [2], "data": [24.5, 3.0]}]}
_BODY = {"schema": parsing.inline_schema(_REQUEST), "example": _EXAMPLE}

health_router = APIRouter(prefix="/v2/health", tags=["inference protocol"])
router = APIRouter(prefix="/v2", tags=["inference protocol"])


@health_router.get("/live")
async def server_live() -> dict[str, bool]:
    return {"live": True}


@health_router.get("/ready")
async def server_ready(caller: Called, response: Response) -> dict[str, bool]:
    is_ready = caller.service.ready.is_set()
    response.status_code = 200 if is_ready else 400  # the protocol's "false" is a 4xx
    return {"live": True, "ready": is_ready}


@router.get("")
async def server_metadata() -> ServerMetadata:
    name = "yails-stream"
    return {"name": name, "version": version(name), "extensions": ["binary_tensor_data"]}


@router.get("/models/{name}/ready")
async def model_ready(live: Model) -> dict[str, str | bool]:
    return {"name": live.name, "ready": True}


@router.get("/models/{name}")
async def model_metadata(live: Model) -> ModelMetadata:
    """One input for each feature that the model knows, or that its profiles read."""
    profiling = live.state.profiling
    types: dict[str, Datatype] = dict.fromkeys(profiling.columns, "BYTES")
    types |= {str(feature.name): _datatype(feature) for feature in live.state.model.features}
    return {
        "name": live.name,
        "platform": "yails",
        "inputs": [
            {"name": name, "datatype": datatype, "shape": [-1]}
            for name, datatype in types.items()
            if name not in profiling.definitions
        ],
        "outputs": [
            {"name": name, "datatype": output.datatype, "shape": [-1] * output.rank}
            for name, output in OUTPUTS.items()
        ],
    }


@router.post(
    "/models/{name}/infer",
    response_model=InferenceResponse,
    openapi_extra={"requestBody": {"required": True, "content": {"application/json": _BODY}}},
)
async def infer(
    live: Model,
    caller: Called,
    request: Request,
    json_length: Annotated[int | None, Header(alias=JSON_LENGTH, ge=0)] = None,
) -> Response:
    """Predict rows given as one input tensor per feature."""
    body = await request.body()
    split = len(body) if json_length is None else json_length
    asked = parsing.parse(_REQUEST, body[:split])
    wanted = _wanted_outputs(asked)
    queries = await _queries(tensors.read_columns(asked["inputs"], body[split:]), live.scheduler)
    rows = await caller.service.predict_batch(live.name, queries, None, caller.may_write)

    reply: InferenceResponse = {"model_name": live.name, "outputs": []}
    if (id := asked.get("id")) is not None:
        reply["id"] = id
    if unknown := dict.fromkeys(name for row in rows for name in row.get("unknown_features", ())):
        reply["parameters"] = {"unknown_features": ", ".join(unknown)}  # no list may stand here
    classes, binary = live.state.answerable, []
    for name, as_binary in wanted.items():
        shape, values = OUTPUTS[name].compute(rows, classes)
        tensor: Tensor = {"name": name, "datatype": OUTPUTS[name].datatype, "shape": shape}
        if as_binary:
            binary.append(tensors.pack(tensor["datatype"], values))
            tensor["parameters"] = {"binary_data_size": len(binary[-1])}
        else:
            tensor["data"] = values
        reply["outputs"].append(tensor)
    if not binary:
        return json_response(reply)
    header = to_bytes(reply)
    content = b"".join([header, *binary])
    return Response(content, 200, {JSON_LENGTH: str(len(header))}, "application/octet-stream")


def _datatype(feature: Feature) -> Datatype:
    """The type in which a feature's values reach the model as it has learned them."""
    types = {type(category) for category in feature.categories}
    if feature.kind == "nominal" and types in ({bool}, {int}):
        return "BOOL" if bool in types else "INT64"  # a long code would not survive a float
    is_text = feature.kind == "text" or (feature.kind == "nominal" and not types)
    return "BYTES" if is_text or str in types or feature.unit == "moment" else "FP64"


def _wanted_outputs(asked: InferenceRequest) -> dict[str, bool]:
    """The names of the outputs, and for each whether it is wanted in binary."""
    as_binary = (asked.get("parameters") or {}).get("binary_data_output", False)
    wanted = {
        output["name"]: (output.get("parameters") or {}).get("binary_data", as_binary)
        for output in asked.get("outputs") or []
    }
    if not wanted.keys() <= OUTPUTS.keys():
        raise InvalidError(f"outputs: choose from {', '.join(OUTPUTS)}", field="outputs")
    return wanted or dict.fromkeys(OUTPUTS, as_binary)


async def _queries(columns: dict[str, list[Any]], scheduler: Scheduler) -> list[Query]:
    if len(next(iter(columns.values()))) > MAX_BATCH:
        raise TooLargeError(f"a request holds at most {MAX_BATCH} rows")
    queries: list[Query] = []

    def check(rows: Sequence[tuple[Any, ...]], _: int) -> None:
        try:
            for row in rows:
                features = dict(zip(columns, row, strict=True))
                queries.append({"features": _FEATURES.validate_python(features, strict=True)})
        except ValidationError as error:
            fault = parsing.first_fault(error.errors())
            fault.position = len(queries)
            raise fault from None

    await scheduler.in_slices(list(zip(*columns.values(), strict=True)), check)
    return queries
