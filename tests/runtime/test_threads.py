import math
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import nearkin
from nearkin.runtime import cores
from nearkin.runtime.blas import one_blas_thread
from nearkin.runtime.threads import limited_to, map_chunks, thread_count


@pytest.mark.parametrize(
    ("files", "quota"),
    [
        ({}, math.inf),
        ({"cpu.max": "max 100000\n"}, math.inf),
        ({"cpu.max": "150000 100000\n"}, 1.5),
        ({"pods/cpu.max": "300000 100000\n", "pods/own/cpu.max": "max 100000\n"}, 3),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, math.inf),
        ({"cpu/old/cpu.cfs_quota_us": "50000\n", "cpu/old/cpu.cfs_period_us": "100000\n"}, 0.5),
    ],
)
def test_the_cpu_quota_of_either_version_of_control_groups(tmp_path, files, quota):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | {"proc/self/cgroup": "3:cpu,cpuacct:/old\n0::/pods/own\n"}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert cores.cpu_quota(str(tmp_path)) == quota


def test_the_default_respects_the_quota(monkeypatch):
    monkeypatch.setattr(cores, "cpu_quota", lambda: 0.5)
    assert (thread_count(None), thread_count(-1), thread_count(3)) == (1, 1, 3)


def test_a_limit_reaches_the_work_of_other_threads():
    with limited_to(3):
        assert set(map_chunks(lambda *_: thread_count(None), 2000, 1)) == {3}


def blas_threads():
    return min(each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas")


def test_blas_is_restored_after_threads_that_overlap():
    with one_blas_thread():
        assert blas_threads() == 1
    before = threadpool_info()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(one_blas_thread()(lambda _: blas_threads()), range(40)))
    assert threadpool_info() == before


def test_planes_are_fitted_with_one_blas_thread(rng, monkeypatch):
    X = rng.normal(size=(300, 6))
    model = nearkin.fit({**dict(enumerate(X.T)), "y": X.sum(axis=1)}, "y", metric="standard")
    seen, cholesky = set(), np.linalg.cholesky
    monkeypatch.setattr(np.linalg, "cholesky", lambda gram: seen.add(blas_threads()) or cholesky(gram))
    with threadpool_limits(2):
        model.predict(dict(enumerate(X.T)))
    assert seen == {1}


def test_one_job_starts_no_thread(tmp_path):
    code = """
import threading, numpy as np, polars as pl, nearkin
X = np.random.default_rng(0).normal(size=(24_000, 12))
pl.DataFrame(X).with_columns(y=X[:, 0] > 0, shop=np.arange(24_000) // 50).write_csv("table.csv")
started = []
threading.Thread.start = lambda thread, start=threading.Thread.start: started.append(thread) or start(thread)
nearkin.fit("table.csv", "y", metric="mahalanobis", k=5, jobs=1, model="m.nearkin")
model = nearkin.load("m.nearkin", jobs=1)
model.predict("table.csv"), model.evaluate("table.csv")
nearkin.Index(X, "mahalanobis", n_jobs=1).nearest(X)
nearkin.KNeighborsRegressor("auto", metric="seuclidean", n_jobs=1).fit(X, X[:, 0]).predict(X)
nearkin.LocalRegression(n_neighbors=50, standardize=True, n_jobs=1).fit(X, X[:, 0]).extrapolates(X)
nearkin.KernelDensity(n_jobs=1).fit(X).score_samples(X[:10])
nearkin.LearnedMetric(n_jobs=1).fit(X[:200], X[:200, 0]).transform(X)
print(len(started))
"""
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout == "0\n", done.stderr
