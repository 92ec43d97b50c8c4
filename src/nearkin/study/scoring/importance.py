"""How much the loss on unseen rows rises when one input is shuffled."""

import numpy as np
from numpy.random import Generator

from nearkin.model.predictor import Predictor
from nearkin.predict.planes import plane_cost
from nearkin.runtime.arrays import Floats
from nearkin.study.results import Importance
from nearkin.study.scoring.scores import Scored, tried_on
from nearkin.train.sample import Sample

_MOST_SHUFFLED = 30  # twice what the report shows
_MOST_REPEATS = 10  # of one holdout row, each with another donor
_QUERIES = 16_000  # for all inputs together
_FEWEST_QUERIES = 1_200  # even where each needs a large plane
_MOST_QUERIES_EACH, _FEWEST_QUERIES_EACH = 2000, 80


def importance(
    predictor: Predictor, holdout: Sample, scored: Scored, promise: Floats, rng: Generator
) -> list[Importance]:
    """`scored` holds the answers for `holdout`. Of many inputs, those of the most `promise` are tried."""
    settings = predictor.settings
    cost = 1 if settings.ridge is None else plane_cost(settings.k, predictor.stored.space.dimensions)
    budget = max(int(_QUERIES / cost), _FEWEST_QUERIES)
    positions = np.argsort(-promise, kind="stable")[: min(_MOST_SHUFFLED, budget // _FEWEST_QUERIES_EACH)]
    size = min(budget // len(positions), _MOST_QUERIES_EACH, _MOST_REPEATS * len(holdout))
    rows = np.resize(rng.permutation(len(holdout)), size)
    donors = rng.integers(len(holdout), size=size)
    queries = holdout.take(np.tile(rows, len(positions)))
    for block, at in enumerate(positions):
        queries.values[block * size : (block + 1) * size, at] = holdout.values[donors, at]
    before = scored.take(rows)
    after = tried_on(predictor, queries, intervals=False).squared_errors().reshape(len(positions), size)
    rises = np.array([before.design.average(losses) for losses in after - before.squared_errors()])
    shares = np.maximum(rises, 0) / (np.maximum(rises, 0).sum() or 1)
    return [
        Importance(predictor.stored.inputs[positions[at]].name, float(rises[at]), float(shares[at]))
        for at in np.argsort(-rises, kind="stable")
    ]
