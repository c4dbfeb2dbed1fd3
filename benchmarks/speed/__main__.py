"""Time the library's calls: python -m benchmarks.speed [DATA]"""

import argparse

from benchmarks import datasets
from benchmarks.speed import calls, growth, internals, start_up
from yails_stream import compile_kernels

PARTS = {
    "predict": calls.predict,
    "batches": calls.batches,
    "bulk": calls.bulk,
    "events": growth.events,
    "shapes": growth.shapes,
    "tails": growth.tails,
    "experts": calls.experts,
    "methods": calls.methods,
    "start-up": start_up.start_up,
    "internals": internals.internals,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    datasets.add_data_argument(parser)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    args = parser.parse_args()

    compile_kernels()
    for part in args.parts:
        PARTS[part](args.data)


if __name__ == "__main__":
    main()
