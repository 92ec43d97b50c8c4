"""Regression on a wide encoding, where a threaded BLAS would hurt most: alone, and beside other work."""

import gzip
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from itertools import islice
from pathlib import Path

from benchmarks.harness import NEARKIN, Result, data_file, duration, run_process
from nearkin.runtime.cores import usable_cores

ROWS, LOOPS = 700, 4


def best_of_three(command):
    """The first run may compile."""
    return min(run_process(command)[0] for _ in range(3))


def beside_busy_loops(command):
    with ExitStack() as stack:
        for _ in range(LOOPS):
            loop = stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"]))
            stack.callback(loop.kill)
        return best_of_three(command)


def run():
    with tempfile.TemporaryDirectory() as folder, gzip.open(data_file("raw/ames.csv.gz")) as ames:
        houses = Path(folder, "ames.csv")
        houses.write_bytes(b"".join(islice(ames, 1 + ROWS)))
        command = [*NEARKIN, "fit", houses, "--target", "Sale_Price", "--metric", "standard"]
        job, quiet = f"fit --metric standard on {ROWS} rows of ames", best_of_three(command)
        yield Result(job, quiet, at_most=3, unit=" s")
        # With a thread for each core among the loops, each thread gets cores / (cores + loops) of its time.
        cores, busy = usable_cores(), beside_busy_loops(command)
        fair = quiet * (cores + LOOPS) / cores
        detail = f"{duration(busy)}, against a fair {duration(fair)} on {cores} cores"
        yield Result(
            f"the same beside {LOOPS} busy loops, over its fair share", busy / fair, detail, at_most=1.5
        )
