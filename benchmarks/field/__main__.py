"""YAILS beside online and retrained peers on the field streams: python -m benchmarks.field DATA"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from benchmarks import datasets, kept, race
from benchmarks.field import report
from benchmarks.field.learners import LEARNERS, Online
from benchmarks.streams.protocols import Figures


def measure(run: tuple[str, str], data: Path, keep: Path | None) -> Figures:
    learner, stream = run
    return kept.figures(
        lambda: LEARNERS[learner].run(datasets.load_field(stream, data)),
        f"{data.resolve().name}.field.{stream}.{learner}",
        None if learner.startswith("yails") else keep,
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.field", description=__doc__)
    datasets.add_data_argument(parser, required=True)
    parser.add_argument("--learners", nargs="+", choices=LEARNERS, help="default: all")
    parser.add_argument(
        "--streams", nargs="+", metavar="NAME", help=f"streams, or jobs: {', '.join(datasets.JOBS)}"
    )
    parser.add_argument("--jobs", type=int, default=1, help="runs at a time; at most one per core")
    kept.add_keep_argument(parser)
    race.add_race_argument(parser)
    args = parser.parse_args()

    jobs = datasets.field_jobs(args.data)
    wanted = datasets.choose(parser, args.streams, [*jobs, *datasets.JOBS])
    jobs = {name: job for name, job in jobs.items() if name in wanted or job in wanted}
    if args.race:
        racers = [LEARNERS[name] for name in args.learners or ("yails", "logistic", "vw")]
        if not all(isinstance(racer, Online) for racer in racers):
            parser.error("only online learners can race")
        streams = (datasets.load_field(name, args.data, args.race) for name in jobs)
        race.print_race(streams, {racer.title: racer.new for racer in racers})
        return

    learners = args.learners or LEARNERS
    runs = [(name, s) for name in learners for s, job in jobs.items() if job in LEARNERS[name].jobs]
    with ProcessPoolExecutor(args.jobs) as pool:
        figures = pool.map(partial(measure, data=args.data, keep=args.keep), runs)
        report.print_all(dict(zip(runs, figures, strict=True)), jobs)


if __name__ == "__main__":
    main()
