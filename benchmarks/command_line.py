"""Time each `yails` command, start-up included, beside the batch call that it rests on.

python -m benchmarks.command_line [DATA] [--rows N] [--parts evaluate predict send others]
"""

import argparse
import json
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import orjson
import pyarrow as pa
from pyarrow import csv, parquet

from benchmarks import datasets, synthetic
from benchmarks.markdown import print_table
from tests.service.live import Server
from yails_service.cli.commands.send import REQUEST_EVENTS
from yails_stream import YAILSClassifier, compile_kernels

SMALL_ROWS = 1000
TRAINING_ROWS = 20_000
RUNS = 3  # of evaluate and predict, and of their batch calls; the quickest counts
YAILS = (sys.executable, "-m", "yails_service.cli")
# A child's peak memory counts its parent's at the fork, so a small process starts the command.
_MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def command(*arguments: object) -> tuple[float, float]:
    """Seconds, and peak memory in MB."""
    output = subprocess.check_output([sys.executable, "-c", _MEASURE, *YAILS, *map(str, arguments)])
    seconds, kilobytes = map(float, output.split())
    return seconds, kilobytes / 1000


def timed(call: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    call(*arguments)
    return time.perf_counter() - start


class Bench:
    """One stream of ten features, as a frame and as files, and a model trained on its start."""

    def __init__(self, n_rows: int, folder: Path) -> None:
        X, self.y = synthetic.stream(n_rows).frame()
        self.X = X.round(6)
        self.folder = folder
        self.table = pa.Table.from_pandas(self.X.assign(label=self.y))
        self.small, self.large = folder / "small.csv", folder / "large.csv"
        csv.write_csv(self.table[:SMALL_ROWS], self.small)
        csv.write_csv(self.table, self.large)
        self.model, self.saved = YAILSClassifier(), folder / "model"
        self.model.learn_many(self.X[:TRAINING_ROWS], self.y[:TRAINING_ROWS])
        self.model.save(self.saved)

    def evaluate(self) -> list[str]:
        seconds = min(
            timed(YAILSClassifier().predict_then_learn_many, self.X, self.y) for _ in range(RUNS)
        )
        return self._row(
            "predict_then_learn_many", seconds, lambda path: ["evaluate", path, "--label=label"]
        )

    def predict(self) -> list[str]:
        seconds = min(timed(self.model.predict_many, self.X) for _ in range(RUNS))
        return self._row("predict_many", seconds, lambda path: ["predict", self.saved, path])

    def send(self) -> list[str]:
        rows = zip(self.X.to_dict("records"), self.y, strict=True)
        events = [{"features": x, "label": label} for x, label in rows]
        bodies = [
            orjson.dumps({"events": events[at : at + REQUEST_EVENTS], "id": at})
            for at in range(0, len(events), REQUEST_EVENTS)
        ]
        with Server(f"sqlite:///{self.folder}/yails.db") as server:
            server.http.headers["Content-Type"] = "application/json"

            def post(body: bytes) -> None:
                server.http.post("/models/default/learn-batch", content=body).raise_for_status()

            seconds = sum(timed(post, body) for body in bodies)
            options = ["--label=label", "--create", f"--url={server.url}"]
            return self._row(
                "POST learn-batch",
                seconds,
                lambda path: ["send", path, f"--model={path.stem}", *options],
                runs=1,
            )

    def others(self) -> list[list[str]]:
        parquet.write_table(self.table, self.folder / "large.parquet")
        with pa.output_stream(self.folder / "large.csv.gz") as file:
            csv.write_csv(self.table, file)
        self.X.to_json(self.folder / "large.jsonl", orient="records", lines=True)
        predict = ["predict", self.saved]
        cases = {
            "`--help`": ["--help"],
            "`rules --all`": ["rules", self.saved, "--all"],
            "`rules --distill`": ["rules", self.saved, "--distill"],
            "`predict`, the large file as Parquet": [*predict, self.folder / "large.parquet"],
            "`predict`, as gzipped CSV": [*predict, self.folder / "large.csv.gz"],
            "`predict`, as JSON Lines": [*predict, self.folder / "large.jsonl"],
            "`predict --explain`, as CSV": [*predict, self.large, "--explain"],
        }
        return [[name, f"{command(*arguments)[0]:.1f}"] for name, arguments in cases.items()]

    def _row(
        self,
        call: str,
        underneath: float,
        arguments: Callable[[Path], list[object]],
        runs: int = RUNS,
    ) -> list[str]:
        brief, _ = min(command(*arguments(self.small)) for _ in range(runs))
        seconds, memory = min(command(*arguments(self.large)) for _ in range(runs))
        return [
            f"`{arguments(self.small)[0]}`",
            f"{brief:.1f}",
            f"{seconds:.1f}",
            f"{memory:.0f}",
            f"`{call}` {underneath:.2f}",
        ]


def print_elec2_accuracy(folder: Path) -> None:
    data = datasets.load("elec2", folder)
    path = folder / json.loads((folder / "manifest.json").read_text())["elec2"]["file"]
    options = ["--label=class", "--json", *(f"--nominal={name}" for name in data.nominal)]
    report = json.loads(subprocess.check_output([*YAILS, "evaluate", path, *options]))
    model = YAILSClassifier(nominal_attributes=data.nominal)
    right = 0
    for x, y in data:
        right += model.predict_one(x) == y
        model.learn_one(x, y)
    print_table(
        "Accuracy on Elec2",
        ["Through", "Rows", "Accuracy"],
        [
            ["`yails evaluate --nominal day`", f"{report['n']:,}", f"{report['accuracy']:.4%}"],
            ["`predict_one` and `learn_one`", f"{len(data):,}", f"{right / len(data):.4%}"],
        ],
    )


def main() -> None:
    parts = ["evaluate", "predict", "send", "others"]
    parser = argparse.ArgumentParser(description=__doc__)
    datasets.add_data_argument(parser)
    parser.add_argument("--rows", type=int, default=1_000_000, help="of the large file")
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    arguments = parser.parse_args()
    compile_kernels()
    with TemporaryDirectory() as folder:
        bench = Bench(arguments.rows, Path(folder))
        if rows := [getattr(bench, part)() for part in arguments.parts if part != "others"]:
            sizes = [f"{n_rows:,} rows, s" for n_rows in (SMALL_ROWS, arguments.rows)]
            header = ["Command", *sizes, "Peak MB", "Batch call, s"]
            print_table("A CSV file with 10 features", header, rows)
        if "others" in arguments.parts:
            print_table("Other commands and formats", ["Command", "Seconds"], bench.others())
    if arguments.data:
        print_elec2_accuracy(arguments.data)


if __name__ == "__main__":
    main()
