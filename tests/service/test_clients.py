"""Real clients against one real server."""

import datetime as dt
import json
import multiprocessing
import pickle
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from river import evaluate, metrics

from tests.service.live import KEY, Server, free_port
from tests.service.streams import library_model, make_events
from yails_service.client import RemoteClassifier, RemoteError
from yails_stream import YAILSClassifier


def test_rivers_evaluation_loop_scores_the_service_as_the_library(server, name):
    stream = [(event["features"], event["label"]) for event in make_events(120)]
    remote, local = RemoteClassifier(server.url, name, api_key=KEY), YAILSClassifier()
    scores = [
        evaluate.progressive_val_score(stream, m, metrics.Accuracy()) for m in (remote, local)
    ]
    assert scores[0].get() == scores[1].get() > 0.6
    x = stream[0][0]
    for copy in (remote, remote.clone(), pickle.loads(pickle.dumps(remote))):
        assert copy.predict_proba_one(x) == local.predict_proba_one(x)
    assert KEY not in repr(remote)


def test_the_client_sends_what_the_library_reads(server, name):
    remote = RemoteClassifier(server.url, name, api_key=KEY)
    x = {0: np.float32(0.5), "day": dt.date(1970, 1, 2), "gap": pd.NA, "far": float("inf")}
    remote.learn_one(x, np.int64(3), w=np.float32(2))
    assert remote.predict_one(x) == 3
    features = {f["name"]: f for f in server.http.get(f"/models/{name}").json()["features"]}
    assert (features["0"]["maximum"], features["day"]["maximum"]) == (0.5, 86_400)


def test_text_costs_weights_and_dates_mean_what_they_do_in_the_library(server):
    params = {"text_attributes": ["note"], "costs": {1: 30}}
    remote = RemoteClassifier(server.url, "claims", api_key=KEY).create(**params)
    local, rows = YAILSClassifier(**params), []
    for i in range(150):
        note = "Lost card, again" if i % 3 == 0 else "paid in full"
        rows.append({"note": note, "day": dt.date(2024, 1, 1) + dt.timedelta(i % 40)})
        for model in (remote, local):
            model.learn_one(rows[-1], int(i % 9 == 0), w=1 + i % 2)
    answers = []
    for costs in ({1: 30}, {0: 30}):
        for model in (remote, local):
            model.mutate({"costs": costs})
        answers.append([remote.predict_one(x) for x in rows[:6]])
        assert answers[-1] == [local.predict_one(x) for x in rows[:6]]
    assert answers[0] != answers[1]
    assert remote.predict_proba_one(rows[0]) == local.predict_proba_one(rows[0])
    info = server.http.get("/models/claims").json()
    assert info["feature_importances"] == local.feature_importances
    kinds = {f["name"]: (f["kind"], f["unit"]) for f in info["features"]}
    assert kinds == {"note": ("text", None), "day": ("numeric", "moment")}


def test_threads_and_forks_each_get_their_own_answers(server, name):
    remote = RemoteClassifier(server.url, name, api_key=KEY)
    for i in range(120):
        remote.learn_one({"k": f"k{i % 4}"}, i % 4)

    def ask(k):
        assert [remote.predict_one({"k": f"k{k}"}) for _ in range(50)] == [k] * 50

    forks = [multiprocessing.get_context("fork").Process(target=ask, args=[k]) for k in range(4)]
    for fork in forks:
        fork.start()
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(ask, range(4)))
    for fork in forks:
        fork.join()
    assert [fork.exitcode for fork in forks] == [0] * 4


def test_the_client_outlives_its_model(server, name):
    remote = RemoteClassifier(server.url, name, api_key=KEY)
    for label in ("old", "new"):
        for _ in range(3):
            remote.learn_one({}, label)
        assert remote.predict_one({}) == label
        server.http.delete(f"/models/{name}")
        assert remote.create().predict_one({}) is None


def test_the_clients_errors_name_their_cause(server):
    with pytest.raises(RemoteError, match="valid key"):
        RemoteClassifier(server.url, api_key="wrong").predict_one({})
    with pytest.raises(RemoteError, match="PUT /models/absent"):
        RemoteClassifier(server.url, "absent", api_key=KEY).predict_one({})
    with pytest.raises(RemoteError, match="cannot reach"):
        RemoteClassifier(f"http://127.0.0.1:{free_port()}", retry_seconds=0.1).predict_one({})


def test_events_tell_of_rules_and_metrics(server, name):
    events, path = make_events(2000), f"/models/{name}"
    for event in events[500:]:  # a new concept, which the first rules cannot serve
        event["label"] = "up" if event["features"]["g"] > 0.5 else "down"
    with server.http.stream("GET", f"{path}/events") as response:
        assert response.headers["content-type"].startswith("text/event-stream")
        lines = (line.partition(": ")[2] for line in response.iter_lines() if line)
        messages = ((event, json.loads(next(lines))) for event in lines)
        assert next(messages)[1]["seq"] == 0
        assert server.http.get(f"{path}/events").status_code == 429
        foreground, kinds = set(), set()
        for start, end in ((0, 500), (500, 2000)):
            server.http.post(f"{path}/learn-batch", json={"events": events[start:end]})
            for event, data in messages:
                kinds.add(event)
                if event != "metrics":
                    foreground ^= {data["rule"]["id"]}
                elif data["n_learned"] == end:
                    break
        assert foreground == {rule.id for rule in library_model(events).foreground}
        assert kinds == {"promotion", "demotion", "metrics"}
        server.http.delete(path)
        assert list(messages) == []


@pytest.mark.parametrize("binary", [True, False])
def test_tritonclient(server, name, binary):
    import tritonclient.http as triton

    events = make_events(500)
    server.http.post(f"/models/{name}/learn-batch", json={"events": events})
    rows, key = [event["features"] for event in events[:20]], {"Authorization": f"Bearer {KEY}"}
    with triton.InferenceServerClient(server.url.removeprefix("http://")) as client:
        assert client.is_server_live() and client.is_server_ready()
        assert client.is_model_ready(name, headers=key)
        assert not client.is_model_ready("absent", headers=key)
        assert client.get_server_metadata(headers=key)["name"] == "yails-stream"
        inputs = []
        for wanted in client.get_model_metadata(name, headers=key)["inputs"]:
            dtype = triton.triton_to_np_dtype(wanted["datatype"])
            column = np.array([row[wanted["name"]] for row in rows], dtype)
            inputs.append(triton.InferInput(wanted["name"], [len(rows)], wanted["datatype"]))
            inputs[-1].set_data_from_numpy(column, binary_data=binary)
        names = ("label", "classes", "probabilities")
        outputs = [triton.InferRequestedOutput(output, binary_data=binary) for output in names]
        result = client.infer(name, inputs, outputs=None if binary else outputs, headers=key)
        with pytest.raises(triton.InferenceServerException, match="no model is named"):
            client.infer("absent", inputs, headers=key)
    model = library_model(events)
    labels, classes = (result.as_numpy(output).astype(str).tolist() for output in names[:2])
    assert labels == [model.predict_one(row) for row in rows]
    assert result.as_numpy("probabilities").tolist() == [
        [model.predict_proba_one(row)[label] for label in classes] for row in rows
    ]


def test_schemathesis_finds_no_server_error(server, tmp_path):
    # Most requests go to a model that exists, or they would test nothing but the 404.
    (tmp_path / "schemathesis.toml").write_text(
        '[[operations]]\nexclude-method = "DELETE"\nparameters = { name = "default" }\n'
        '[[operations]]\ninclude-method = "DELETE"\nparameters = { name = "spare" }\n'
    )
    server.http.post("/models/default/learn-batch", json={"events": make_events(100)})
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json"]
    command += ["--header", f"Authorization: Bearer {KEY}", "--exclude-path-regex", "/events$"]
    command += [
        "--checks",
        "not_a_server_error,response_schema_conformance,status_code_conformance",
    ]
    command += ["--phases", "examples,fuzzing", "--max-examples", "5", "--seed", "0"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stdout + result.stderr
    assert server.http.get("/models/default").json()["seq"] > 100


def test_the_demo_learns_by_itself_on_h11_too_and_leaves_no_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with Server(None, demo=True, http_parser="h11") as demo:
        deadline = time.monotonic() + 30
        while demo.http.get("/models/default").json()["n_learned"] < 40:
            assert time.monotonic() < deadline
            time.sleep(0.05)
        assert demo.stop() == 0
    assert list(tmp_path.iterdir()) == []
