import numpy as np
import pytest

from nearkin.search.backend import Wanted
from nearkin.search.choice import Backends
from nearkin.search.norms import EUCLIDEAN

TEN = Wanted(10, False, np.empty(0))


def indicators(rng):
    levels = [rng.geometric(0.5, 20_000).clip(1, 6) - 1 for _ in range(8)]
    X = np.hstack([*(np.eye(6)[level] for level in levels), rng.normal(size=(20_000, 3))])
    return X / X.std(axis=0)


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda rng: rng.normal(size=(20_000, 3)), "Tree"),
        (lambda rng: rng.normal(size=(20_000, 2)) @ rng.normal(size=(2, 40)), "Tree"),
        (lambda rng: rng.normal(size=(20_000, 16)), "Scan"),
        (lambda rng: rng.standard_t(1.5, size=(20_000, 20)), "Scan"),
        (lambda rng: rng.normal(size=(20_000, 3)) * 1e200, "Scan"),
        (indicators, "Scan"),
    ],
)
def test_the_choice_follows_the_real_dimension(make, expected, rng):
    assert type(Backends(make(rng), EUCLIDEAN, "widest").best_for(1000, TEN, None)).__name__ == expected


def chosen(backends, *jobs):
    return [type(backends.best_for(queries, TEN, None)).__name__ for queries in jobs]


def test_nothing_is_built_until_it_would_have_paid(rng):
    backends = Backends(rng.normal(size=(20_000, 16)), EUCLIDEAN, "widest")
    assert chosen(backends, 50, 1, 1, 100, 1) == ["Direct"] * 3 + ["Scan"] * 2


def test_single_queries_soon_get_an_index(rng):
    assert chosen(Backends(rng.normal(size=(20_000, 3)), EUCLIDEAN, "widest"), *[1] * 10)[-1] == "Tree"


def test_a_tiny_job_never_needs_an_index(rng):
    backends = Backends(rng.normal(size=(200, 3)), EUCLIDEAN, "widest")
    assert chosen(backends, 1000, 1) == ["Tree", "Direct"]
