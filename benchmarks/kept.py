"""The peers are slow and do not change, so their figures can be stored and used again."""

import argparse
import gc
import json
import sys
import time
from collections.abc import Callable
from pathlib import Path


def add_keep_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--keep", type=Path, metavar="FOLDER", help="keep the peers' figures here, and reuse them"
    )


def figures(
    measure: Callable[[], dict[str, float]], name: str, folder: Path | None
) -> dict[str, float]:
    """Measure, unless `folder` holds figures under this name."""
    path = folder / f"{name}.json" if folder else None
    if path and path.exists():
        return dict(json.loads(path.read_text()))
    start = time.perf_counter()
    gc.collect()  # The last run's garbage is not this one's to pay for.
    measured = measure()
    print(f"{name}: {time.perf_counter() - start:.0f} s", file=sys.stderr)
    if path:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(measured))
    return measured
