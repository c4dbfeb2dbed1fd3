"""The processor time of each `yails` command, start-up included.

python -m benchmarks.command_line [DATA] [--rows N]
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa
from pyarrow import csv, parquet

from benchmarks import datasets, synthetic
from benchmarks.markdown import print_table
from tests.service.live import Server
from yails_stream import YAILSClassifier, compile_kernels

SMALL_ROWS = 1000
TRAINING_ROWS = 20_000
YAILS = (sys.executable, "-m", "yails_service.cli")
# A child's peak memory counts its parent's at the fork, so a small process starts the command.
_MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
"""


def command(*arguments: object) -> tuple[float, float]:
    """Processor seconds, and peak memory in MB."""
    output = subprocess.check_output([sys.executable, "-c", _MEASURE, *YAILS, *map(str, arguments)])
    seconds, kilobytes = map(float, output.split())
    return seconds, kilobytes / 1000


def write_files(table: pa.Table, folder: Path) -> Path:
    folder.mkdir()
    csv.write_csv(table, folder / "data.csv")
    with pa.output_stream(folder / "data.csv.gz") as file:
        csv.write_csv(table, file)
    parquet.write_table(table, folder / "data.parquet")
    table.to_pandas().to_json(folder / "data.jsonl", orient="records", lines=True)
    return folder


def cases(model: Path, folder: Path, url: str) -> dict[str, list[object]]:
    label, data = "--label=label", folder / "data.csv"
    return {
        "`evaluate`": ["evaluate", data, label],
        "`predict`": ["predict", model, data],
        "`predict`, gzipped": ["predict", model, folder / "data.csv.gz"],
        "`predict`, Parquet": ["predict", model, folder / "data.parquet"],
        "`predict`, JSON Lines": ["predict", model, folder / "data.jsonl"],
        "`predict --explain`": ["predict", model, data, "--explain"],
        "`predict --reasons 3`": ["predict", model, data, "--reasons=3"],
        "`send`": ["send", data, label, "--create", f"--url={url}", f"--model={folder.name}"],
    }


def print_times(n_rows: int, folder: Path) -> None:
    X, y = synthetic.stream(n_rows).frame()
    X, model, saved = X.round(6), YAILSClassifier(), folder / "model"
    model.learn_many(X[:TRAINING_ROWS], y[:TRAINING_ROWS])
    model.save(saved)
    table = pa.Table.from_pandas(X.assign(label=y))
    with Server(f"sqlite:///{folder}/yails.db") as server:
        small = cases(saved, write_files(table[:SMALL_ROWS], folder / "small"), server.url)
        large = cases(saved, write_files(table, folder / "large"), server.url)
        rows = []
        for name in small:
            (brief, _), (seconds, memory) = command(*small[name]), command(*large[name])
            rows.append([name, f"{brief:.1f}", f"{seconds:.1f}", f"{memory:.0f}"])
    for name, arguments in {"`rules`": ["rules", saved], "`--help`": ["--help"]}.items():
        rows.append([name, f"{command(*arguments)[0]:.1f}", "", ""])
    sizes = [f"{size:,} rows" for size in (SMALL_ROWS, n_rows)]
    print_table("Processor seconds on 10 features", ["Command", *sizes, "Peak MB"], rows)


def print_elec2_accuracy(folder: Path) -> None:
    data = datasets.load("elec2", folder)
    path = folder / json.loads((folder / "manifest.json").read_text())["elec2"]["file"]
    options = ["--label=class", "--json", *(f"--nominal={name}" for name in data.nominal)]
    report = json.loads(subprocess.check_output([*YAILS, "evaluate", path, *options]))
    model = YAILSClassifier(nominal_attributes=data.nominal)
    right = 0
    for row, y in data:
        x = row | {name: int(row[name]) for name in data.nominal}  # as `--nominal` reads a code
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
    if report["accuracy"] != right / len(data):
        sys.exit("`yails evaluate` and the loop disagree.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    datasets.add_data_argument(parser)
    parser.add_argument("--rows", type=int, default=200_000, help="of the large file")
    arguments = parser.parse_args()
    compile_kernels()
    with TemporaryDirectory() as folder:
        print_times(arguments.rows, Path(folder))
    if arguments.data:
        print_elec2_accuracy(arguments.data)


if __name__ == "__main__":
    main()
