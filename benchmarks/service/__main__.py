"""Time the service. Needs Linux, wrk, PostgreSQL and the `dev` extra."""

import argparse

from benchmarks.datasets import add_data_argument
from benchmarks.service import features, isolation, labels, proofs, review, scale, throughput
from yails_stream import compile_kernels

PARTS = {
    "single": lambda options: throughput.single_requests(options.seconds),
    "batches": lambda options: throughput.batches(options.seconds),
    "other": lambda _: features.other_routes(),
    "beside": lambda options: features.queries_beside(options.seconds),
    "events": lambda _: scale.many_events(),
    "models": lambda options: isolation.many_models(options.models),
    "flood": lambda options: isolation.flood(10 * options.seconds),
    "labels": lambda _: labels.label_rate(),
    "steady": lambda _: labels.steady_size(),
    "queue": lambda options: review.queue_pages(options.waiting),
    "overheads": lambda options: review.overheads(options.seconds),
    "stream": lambda options: proofs.real_stream(options.data),
    "replicas": lambda _: proofs.replicas(),
    "kills": lambda options: proofs.kills(options.rounds),
}

parser = argparse.ArgumentParser(prog="python -m benchmarks.service", description=__doc__)
add_data_argument(parser)
parser.add_argument(
    "--parts", nargs="+", choices=PARTS, default=["single", "batches", "other", "beside"]
)
parser.add_argument("--seconds", type=int, default=2, help="length of each wrk run")
parser.add_argument("--models", type=int, default=10_000, help="number of models")
parser.add_argument("--waiting", type=int, default=1_000_000, help="queries in the queue")
parser.add_argument("--rounds", type=int, default=50, help="number of kills")
options = parser.parse_args()
compile_kernels()
for part in options.parts:
    PARTS[part](options)
