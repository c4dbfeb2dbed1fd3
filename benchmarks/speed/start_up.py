"""From a new interpreter to the first answer, with and without compiled kernels on disk."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.markdown import print_table
from benchmarks.speed.timing import duration, seconds

COMPILE = "import yails_stream; yails_stream.compile_kernels()"
IMPORT_RIVER = "from river import base"  # A bare `import river` loads next to nothing.
FIRST_ANSWER = (
    "from {} import {} as New; m = New(); m.learn_one(x := {{'a': 1.0}}, 0); m.predict_one(x)"
)


def start_up(data: Path | None) -> None:
    with tempfile.TemporaryDirectory() as empty_cache:

        def run(code: str, repeat: int = 5) -> float:
            env = os.environ | {"NUMBA_CACHE_DIR": empty_cache}
            command = [sys.executable, "-c", code]
            return seconds(partial(subprocess.run, command, env=env, check=True), repeat)

        cold = run(COMPILE, repeat=1)
        warm = run(FIRST_ANSWER.format("yails_stream", "YAILSClassifier"))
        river = run(IMPORT_RIVER)
        tree = run(FIRST_ANSWER.format("river.tree", "HoeffdingTreeClassifier"))

    times = {
        "First compile of every kernel": cold,
        "Import to first answer, afterwards": warm,
        f"`{IMPORT_RIVER}`": river,
        "Import to first answer, River's Hoeffding tree": tree,
    }
    print_table("Start-up", ["", "Time"], [(name, duration(time)) for name, time in times.items()])
