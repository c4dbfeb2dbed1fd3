"""On hard streams, the service and the command line end with the library's own model."""

import itertools
import json
import random

import pytest
from typer.testing import CliRunner

from tests.service.inside import running
from tests.yails.streams import as_frame, trained
from yails_service.cli import app
from yails_stream import YAILSClassifier

rng = random.Random(0)
STREAMS = {
    "plateaus, few rules": (
        {"max_rules": 4},
        [({"a": a}, y) for a, y in [(1, "ten"), (2, "five"), (3, "fifteen")] for _ in range(50)],
    ),
    "one condition on xor": (
        {"max_conditions": 1},
        [({"a": a, "b": b}, str(a != b)) for a, b in itertools.product((0, 1), repeat=2)] * 50,
    ),
    "one threshold": ({}, [({"a": a}, str(a > 4)) for a in range(1, 9)] * 50),
    "one positive": ({}, [({"a": 0}, "no")] * 1000 + [({"a": 1}, "yes")]),
    "numeric late": (
        {},
        [({"a": None if row < 300 else row % 7 / 2}, str(row % 7 > 3)) for row in range(600)],
    ),
    "extremes and neighbours": (
        {},
        [({"a": a}, f"at {a}") for a in (-1e308, 0.0, 1e-9, 1.00001, 1.00002, 1e308)] * 40,
    ),
    "random labels and ids": (
        {"window": 2, "max_rules": 2},
        [({"id": f"row {row}", "a": rng.random()}, rng.choice("xy")) for row in range(2000)],
    ),
}


@pytest.mark.anyio
@pytest.mark.parametrize("anyio_backend", ["asyncio"])
@pytest.mark.parametrize("name", STREAMS)
async def test_over_http(name, anyio_backend, tmp_path):
    params, examples = STREAMS[name]
    async with running(f"sqlite:///{tmp_path}/yails.db") as api:
        (await api.put("/models/hard", json={"params": params})).raise_for_status()
        await api.learn([{"features": x, "label": y} for x, y in examples], model="hard")
        model = YAILSClassifier(**params)
        model.learn_many(*as_frame(examples))
        assert await api.export("hard") == model.to_bytes()


@pytest.mark.parametrize("name", STREAMS)
def test_from_the_command_line(name, tmp_path):
    params, examples = STREAMS[name]
    data, saved = tmp_path / "data.jsonl", tmp_path / "model"
    data.write_text("".join(json.dumps(x | {"class": y}) + "\n" for x, y in examples))
    options = [f"--param={key}={value}" for key, value in params.items()]
    result = CliRunner().invoke(
        app, ["evaluate", str(data), "--label=class", f"--save={saved}", *options]
    )
    assert result.exit_code == 0, result.output
    assert saved.read_bytes() == trained(examples, YAILSClassifier(**params)).to_bytes()
