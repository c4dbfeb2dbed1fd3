"""YAILS beside River's and MOA's learners: python -m benchmarks.streams [DATA]"""

import argparse
import shutil
from importlib.util import find_spec

from benchmarks import datasets, kept, race
from benchmarks.streams import report
from benchmarks.streams.river_peers import new_arf
from benchmarks.streams.runs import LEARNERS, run_all
from yails_stream import YAILSClassifier


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.streams", description=__doc__)
    datasets.add_data_argument(parser)
    parser.add_argument("--learners", nargs="+", choices=LEARNERS, default=list(LEARNERS))
    parser.add_argument("--streams", nargs="+", metavar="NAME", help="default: all")
    parser.add_argument("--jobs", type=int, default=1, help="runs at a time; at most one per core")
    kept.add_keep_argument(parser)
    race.add_race_argument(parser)
    args = parser.parse_args()

    streams = datasets.choose(parser, args.streams, datasets.stream_names(args.data))
    if args.race:
        loaded = (datasets.load(name, args.data, args.race) for name in streams)
        race.print_race(loaded, {"YAILS": lambda _: YAILSClassifier(), "River ARF": new_arf})
        return
    wants_moa = any(name.startswith("moa") for name in args.learners)
    if wants_moa and not (shutil.which("javac") and find_spec("capymoa")):
        parser.error("MOA needs a JDK and `pip install --no-deps capymoa`; or choose --learners")

    results = run_all(args.learners, streams, args.data, args.jobs, args.keep)
    steady = [name for name in streams if datasets.load(name, args.data, n_rows=0).steady]
    report.print_all(results, steady)


if __name__ == "__main__":
    main()
