"""`yails send` against a live service."""

import datetime as dt
import json
import math
import re
from pathlib import Path
from uuid import uuid4

import pytest

from tests.cli.test_event_logs import LOG, PAST
from tests.service.live import Server, free_port
from yails_service.cli.commands import send as command
from yails_service.cli.commands import send_batches
from yails_service.connection import Connection
from yails_stream import ProfiledClassifier, YAILSClassifier

KEY = "a-test-key"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(f"sqlite:///{tmp_path_factory.mktemp('send')}/a.db", api_key=KEY) as server:
        yield server


@pytest.fixture
def model():
    return uuid4().hex


@pytest.fixture
def send(yails, server, model, monkeypatch):
    monkeypatch.setenv("YAILS_API_KEY", KEY)
    monkeypatch.setattr(send_batches, "BATCH_EVENTS", 100)

    def send(path, *options, status=0):
        target = ("--url", server.url, "--model", model, "--create")
        result = yails("send", path, "--label", "class", "--json", *target, *options, status=status)
        return result.stderr if status else json.loads(result.stdout)

    return send


@pytest.fixture
def served(server, model):
    return lambda: YAILSClassifier.from_bytes(server.http.get(f"/models/{model}/snapshot").content)


def rules_of(rows, **params):
    model = YAILSClassifier(**params)
    for x, y in rows:
        model.learn_one(x, y)
    return model.foreground


def test_the_service_learns_what_the_library_would(send, served, write, trips):
    totals = send(write([*trips, (trips[0][0], None)]), "--nominal", "HOUR")
    assert (totals["learned"], totals["duplicates"], totals["unlabelled"]) == (len(trips), 0, 1)
    assert served().foreground == rules_of(trips, nominal_attributes=["hour"])


@pytest.mark.parametrize("reply_arrived", [False, True])
def test_an_interrupted_send_can_be_run_again(
    send, served, write, trips, monkeypatch, reply_arrived
):
    path, call, posts = write(trips), Connection.call, []

    def interrupted(self, method, *arguments, **options):
        posts.extend([method] * ("/learn-batch" in arguments))
        if len(posts) == 4 and not reply_arrived:
            raise KeyboardInterrupt
        reply = call(self, method, *arguments, **options)
        if len(posts) == 4:
            raise KeyboardInterrupt
        return reply

    with monkeypatch.context() as patch:
        patch.setattr(Connection, "call", interrupted)
        assert "Stopped after 300 rows" in send(path, status=130)
    totals = send(path)
    assert totals["duplicates"] == (400 if reply_arrived else 300)
    assert served().n_learned == len(trips)
    assert served().foreground == rules_of(trips)
    assert send(path)["learned"] == 0


def test_a_mended_file_goes_on_where_the_bad_row_stopped_it(send, served):
    rows = [{"days": i, "class": "a"} for i in range(300)]

    def lines(rows):
        Path("data.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        return "data.jsonl"

    message = send(lines([*rows[:250], {"days": [21], "class": "a"}, *rows[251:]]), status=1)
    assert "line 251" in message
    assert "days" in message
    assert served().n_learned == 200
    assert send(lines(rows))["learned"] == 100


def test_each_row_of_a_growing_file_is_learned_once(send, served):
    # Later rows make a column of whole numbers hold fractions, text and gaps too.
    values = [*range(151), 2.5, "n/a", "", *range(300)]
    n_before = 0
    for n in (150, 151, 152, 153, 154, 200, 201, 420, 420):
        Path("log.csv").write_text("a,class\n" + "".join(f"{a},x\n" for a in values[:n]))
        totals = send("log.csv")
        assert (totals["learned"], totals["duplicates"]) == (n - n_before, n_before)
        n_before = n
    assert served().n_learned == 420


def test_after_a_roll_back_it_says_how_to_go_on(send, served, server, model, write, trips):
    send(write(trips[:150]))
    file = served().to_bytes()
    send(path := write(trips))
    server.http.put(f"/models/{model}/snapshot", content=file).raise_for_status()
    options = re.search(r"add (--run \S+ --skip 150)", " ".join(send(path, status=1).split()))[1]
    assert send(path, *options.split())["learned"] == len(trips) - 150
    assert send(path, *options.split())["learned"] == 0
    assert served().foreground == rules_of(trips)


def test_labels_sent_as_text_do_not_come_back_as_numbers(send, server, model, write):
    send(write([({"a": 1}, "0"), ({"a": 2}, "1")]))
    refusal = server.http.post(f"/models/{model}/learn", json={"features": {}, "label": 1})
    assert refusal.status_code == 422
    assert re.search(r'label 1 .* "1"', refusal.json()["detail"])


def test_repeated_rows_are_no_duplicates_and_a_named_run_learns_anew(send, write):
    path = write([({"a": 1}, "same")] * 300)
    assert send(path)["learned"] == 300
    assert send(path, "--run", "second")["learned"] == 300
    assert send(path, "--run", "second")["learned"] == 0


def test_a_label_in_a_text_file_means_the_class_that_the_model_has(
    send, served, server, model, write
):
    server.http.put(f"/models/{model}", json={})
    server.http.post(f"/models/{model}/learn", json={"features": {"a": 1}, "label": 1})
    send(write([({"a": 1}, "1"), ({"a": 2}, "01")]))
    assert served().classes == [1, "01"]


def test_dates_extremes_and_codes_survive_the_trip(send, served, server, model, write):
    server.http.put(f"/models/{model}", json={})
    x = {"day": dt.date(1970, 1, 2), "big": math.inf, "small": -1e308, "code": 7, "none": None}
    send(write([(x, "a")]), "--nominal", "code")
    features = {feature.name: feature for feature in served().features}
    assert features["day"].maximum == 86_400
    assert features["small"].minimum == -1e308
    assert features["big"].kind == "numeric"
    assert (features["code"].kind, list(features["code"].categories)) == ("nominal", ["7"])


def test_text_costs_and_weights_reach_a_new_model(send, served, write):
    path = write([({"subject": "my refund", "w": row % 2}, "a") for row in range(10)])
    send(path, "--text", "SUBJECT", "--cost", "a=3", "--weight", "w")
    model = served()
    assert (model.params["text_attributes"], model.params["costs"]) == (["subject"], {"a": 3})
    assert model.n_learned == 5
    assert "has other costs" in send(path, "--cost", "a=4", status=1)
    assert "does not read 'w' as text" in send(path, "--text", "w", status=1)


def test_long_rows_make_shorter_requests(send, write, monkeypatch):
    monkeypatch.setattr(send_batches, "BATCH_BYTES", 5000)
    sizes, post = [], command._post
    monkeypatch.setattr(
        command, "_post", lambda *args: sizes.append(len(args[1].body(0))) or post(*args)
    )
    assert send(write([({"a": "x" * 1000}, "a")] * 20))["learned"] == 20
    assert max(sizes) < 6500


def test_what_is_wrong_with_the_target_is_named(yails, server, write, trips, monkeypatch):
    monkeypatch.setattr(command, "SECONDS_TO_ANSWER", 0)

    def refusal(*options):
        return yails("send", write(trips[:2]), "--label", "class", *options, status=1).stderr

    assert "YAILS_API_KEY" in refusal("--url", server.url)
    monkeypatch.setenv("YAILS_API_KEY", KEY)
    assert "--create" in refusal("--url", server.url, "--model", "absent")
    assert "is not a URL" in refusal("--url", f"127.0.0.1:{server.port}")
    assert "cannot reach" in refusal("--url", f"http://127.0.0.1:{free_port()}")


def test_a_raw_log_gives_the_model_that_evaluate_does(send, evaluate, server, model, write):
    options = (*LOG, "--delay", "1d", "--profile", "spans=24h,1w")
    assert send(write(PAST[:500]), *options)["learned"] == 500
    assert send(write(PAST))["learned"] == 700
    assert send("data.csv", *options)["learned"] == 0
    assert "the same 'label_delay'" in send("data.csv", *LOG, "--delay", "2d", status=1)
    evaluate("data.csv", *options)
    local = ProfiledClassifier.load("model")
    served = ProfiledClassifier.from_bytes(server.http.get(f"/models/{model}/snapshot").content)
    assert served.profiles.to_bytes() == local.profiles.to_bytes()
    assert served.classifier.to_bytes() == local.classifier.to_bytes()
