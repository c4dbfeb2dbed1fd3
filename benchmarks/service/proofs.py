"""Long forms of the tests: each raises unless the service equals the library."""

import tempfile
from pathlib import Path

from benchmarks import datasets
from benchmarks.markdown import print_table
from benchmarks.service.harness import MODEL, pinned_server
from tests.service.crashes import kill_rounds, replicas_through_crashes
from tests.service.postgres import Cluster
from yails_service.client import RemoteClassifier
from yails_stream import YAILSClassifier


def kills(n_rounds: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        outcome = kill_rounds(f"sqlite:///{folder}/yails.db", n_rounds)
    figures = [n_rounds, outcome.n_kills_in_snapshot, f"{outcome.n_acknowledged:,}"]
    header = ["Kills", "During a snapshot", "Events learned once each", "Stored writes sent again"]
    print_table("kill -9 under load", header, [[*figures, outcome.n_repeats]])


def replicas() -> None:
    with Cluster() as cluster:
        outcome = replicas_through_crashes(cluster, 3, n_events_per_phase=20_000)
    header = ["Identical replicas", "Events learned once each", "Stored writes sent again"]
    rows = [[3, f"{outcome.n_acknowledged:,}", outcome.n_repeats]]
    print_table("A replica killed and PostgreSQL crashed under load", header, rows)


def real_stream(folder: Path | None) -> None:
    name = "elec2" if folder else "bananas"
    stream, local = datasets.load(name, folder), YAILSClassifier()
    with pinned_server() as server:
        remote = RemoteClassifier(server.url)
        n_same = 0
        for x, y in stream:
            n_same += remote.predict_proba_one(x) == local.predict_proba_one(x)
            remote.learn_one(x, y)
            local.learn_one(x, y)
        scores = server.http.get(MODEL).json()["metrics"]["lifetime"]
    shares = [f"{scores[key]:.2%}" for key in ("accuracy", "last_label_accuracy")]
    header = ["Stream", "Rows", "Answers equal to the library's", "Accuracy", "Last label"]
    print_table("A stream over HTTP", header, [[name, f"{len(stream):,}", f"{n_same:,}", *shares]])
