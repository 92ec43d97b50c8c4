"""The kernels under forks, threads, other CPUs and an unusable compile cache."""

import multiprocessing
import os
import pickle
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numba.core.codegen import get_host_cpu_features
from numpy.testing import assert_array_equal

from nearkin import Index
from tests.search import oracle

ROOT = Path(__file__).parents[2]
TINY_SEARCH = "import nearkin; print(nearkin.Index([[0], [3]]).nearest([[2]], 1)[1].item())"


def run(*arguments, **environment):
    command = [sys.executable, *arguments]
    done = subprocess.run(command, env=os.environ | environment, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


@pytest.fixture
def job(rng):
    X, Q = rng.normal(size=(8000, 12)), rng.normal(size=(3000, 12))
    return X, Q, oracle.nearest(oracle.euclidean(X, Q[:50]), 3)[1]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system has no fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_can_search(job):
    X, Q, expected = job
    index = Index(X, n_jobs=2)
    index.nearest(Q, 3)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: assert_array_equal(index.nearest(Q, 3)[1][:50], expected), daemon=True
    )
    child.start()
    child.join(120)
    assert child.exitcode == 0


def test_several_threads_can_share_an_index(job):
    X, Q, expected = job
    index = Index(X, n_jobs=2)
    with ThreadPoolExecutor(4) as pool:
        for _, rows in pool.map(lambda _: index.nearest(Q, 3), range(8)):
            assert_array_equal(rows[:50], expected)


def test_an_index_owns_its_rows_and_pickles(job):
    X, Q, expected = job
    index = Index(X, backend="scan")
    X[:] = 0
    assert_array_equal(pickle.loads(pickle.dumps(index)).nearest(Q[:50], 3)[1], expected)


def test_memory_does_not_grow_with_queries_times_rows(rng):
    index = Index(rng.normal(size=(20_000, 4)), backend="scan", n_jobs=1)
    index.nearest(np.zeros((1, 4)), 1)
    tracemalloc.start()
    index.nearest(np.full((500, 4), 1e30), 1)  # every row ties
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 500 * 20_000 * 8 / 2


def test_a_damaged_cache_is_rebuilt(tmp_path):
    assert "compiling" in run("-c", TINY_SEARCH, NUMBA_CACHE_DIR=str(tmp_path)).stderr
    assert run("-c", TINY_SEARCH, NUMBA_CACHE_DIR=str(tmp_path)).stderr == ""
    for number, file in enumerate(tmp_path.rglob("*.nbc")):
        file.write_bytes(file.read_bytes()[: 100 * number])
    assert run("-c", TINY_SEARCH, NUMBA_CACHE_DIR=str(tmp_path)).stdout == "1\n"


def test_nothing_needs_to_be_writable(tmp_path):
    (tmp_path / "file").touch()
    assert run("-c", TINY_SEARCH, NUMBA_CACHE_DIR=str(tmp_path / "file" / "cache")).stdout == "1\n"


def test_an_index_needs_only_numpy_and_numba():
    heavy = "print(sorted({'sklearn', 'polars', 'pandas', 'torch', 'matplotlib'} & set(sys.modules)))"
    assert run("-c", f"import sys; {TINY_SEARCH}; {heavy}").stdout == "1\n[]\n"
    assert run("-c", "import sys, nearkin; print('numpy' in sys.modules)").stdout == "False\n"


@pytest.mark.parametrize(
    ("cpu", "features"), [("skylake-avx512", "+avx512bw"), ("haswell", "+avx2"), ("generic", "")]
)
def test_other_cpus_give_the_same_answers(cpu, features):
    if features not in get_host_cpu_features():
        pytest.skip(f"this CPU cannot run {cpu} code")
    chosen = "direct_computation and not auto and (3000 or 2500)"
    arguments = [
        "-m",
        "pytest",
        "-q",
        "-p",
        "no:cacheprovider",
        "tests/search/test_exactness.py",
        "-k",
        chosen,
    ]
    assert "66 passed" in run(*arguments, NUMBA_CPU_NAME=cpu, NUMBA_CPU_FEATURES=features).stdout
