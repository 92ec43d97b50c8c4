"""Choosing which labelled rows to store: without the noisy ones, or without the needless ones."""

from itertools import count

import numpy as np

from nearkin.predict.neighbour_model import NeighbourModel
from nearkin.predict.outcomes import Outcomes
from nearkin.predict.settings import Settings
from nearkin.runtime.arrays import Bools, Floats, Ints
from nearkin.search.index import Index, check_k
from nearkin.search.neighbours import TIE

_PATIENT_ROUNDS = 40  # ordinary data needs fewer; past them, time matters more than the fewest rows


def agreed_with(X: Floats, codes: Ints, k: int, n_jobs: int | None = None) -> Bools:
    """Wilson's rule: whether the vote of each row's k nearest other rows is its own class."""
    settings = Settings(check_k(k, len(X), leaving_out=True))
    model = NeighbourModel(Index(X, n_jobs=n_jobs), Outcomes.of_column(codes, int(codes.max()) + 1))
    agreed: Bools = model.predict(None, settings, np.arange(len(X)), averages=False).classes[:, 0] == codes
    return agreed


def condensed(X: Floats, codes: Ints, n_jobs: int | None = None) -> Bools:
    """Rows among which every row's nearest has its class. Copies count as one row of their commonest class.

    It starts from each class's most central row. In each round, every kept row hands over the nearest of the
    rows that it misleads, and only those newcomers are searched.
    """
    rows = _representatives(Index(X, n_jobs=n_jobs).copies.site_of_row, codes)
    points, classes = X[rows], codes[rows]
    to_friend, to_enemy = np.full((2, len(rows)), np.inf)
    enemy, kept = np.zeros(len(rows), np.int64), np.zeros(len(rows), np.bool_)
    new = _central(points, classes)
    for rounds in count():
        kept[new] = True
        waiting = np.flatnonzero(~kept)
        if len(new) == 0 or len(waiting) == 0:
            break
        found = Index(points[new], n_jobs=n_jobs).neighbours(points[waiting], 1)
        asking, met = waiting.repeat(np.diff(found.starts)), new[found.sites]
        friendly = classes[asking] == classes[met]
        np.minimum.at(to_friend, asking[friendly], found.distances[friendly])
        nearer = ~friendly & (found.distances < to_enemy[asking])
        to_enemy[asking[nearer]], enemy[asking[nearer]] = found.distances[nearer], met[nearer]
        misled = np.flatnonzero(~kept & (to_enemy <= to_friend * (1 + 2 * TIE)))
        new = misled[_least_of_each(enemy[misled], to_enemy[misled])]
        if rounds > _PATIENT_ROUNDS:  # along a chain of alternating classes, this makes the newcomers double
            new = np.union1d(new, misled[_least_of_each(enemy[misled], -to_enemy[misled])])
    keep = np.zeros(len(X), np.bool_)
    keep[rows[kept]] = True
    return keep


def _least_of_each(groups: Ints, *keys: Floats | Ints) -> Ints:
    """The position of each group's least member, by the first key and then the next."""
    order = np.lexsort((*keys[::-1], groups))
    firsts: Ints = order[np.diff(groups[order], prepend=-1) != 0]
    return firsts


def _representatives(sites: Ints, codes: Ints) -> Ints:
    """One row of each site's commonest class. A split goes as a vote would."""
    classes = int(codes.max()) + 1
    _, rows, counts = np.unique(sites * classes + codes, return_index=True, return_counts=True)
    return rows[_least_of_each(sites[rows], -counts, -codes[rows] if classes == 2 else codes[rows])]


def _central(points: Floats, classes: Ints) -> Ints:
    sizes = np.maximum(np.bincount(classes), 1)
    centres = np.column_stack([np.bincount(classes, column) / sizes for column in points.T])
    return _least_of_each(classes, np.abs(points - centres[classes]).sum(axis=1))
