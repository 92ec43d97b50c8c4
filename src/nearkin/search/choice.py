"""Which CPU backend suits a job. All give the same answers, so a poor choice costs only time."""

import numpy as np

from nearkin.runtime.arrays import Floats
from nearkin.search.backend import Backend, Wanted
from nearkin.search.direct import PASS, Direct
from nearkin.search.norms import PANEL, Euclidean, Mismatches, Norm
from nearkin.search.scan.sweep import Scan
from nearkin.search.tree.walk import Tree

_BUILDING = 150  # what a backend costs to build, in direct queries
_BUILDING_PER_COLUMN = 16  # the same in few columns; this also bounds the memory of a direct job
_MEASURING_AGAIN, _ROW_COST = 4, 4  # a scattered row costs so many in order; a row, so many more columns
_TINY_JOB = 60_000  # products, which take less time than any other backend takes to start
_FEW_COLUMNS, _FEW_ROWS = 4, 256  # up to these, the choice is made without trying a tree
_ROWS_PER_LEAF = 20  # in a small tree, most of whose leaves a search visits
_PROBES, _PROBE_K = 32, 11  # the stored rows that try a tree, each for itself and ten neighbours
_SAMPLE_ROWS = 100  # for each affordable leaf: enough for a poor tree to show itself
_WIDEST_STRIDE = 8  # a thinner sample would say little about the whole tree
_LEEWAY, _LONG = 1.4, 1e6  # one neighbour suits the tree this much better, and twice that in so many rows
_SIZED_ROWS = 8  # show the order of magnitude of the values
_SQUARABLE = 1e100  # values between this and its inverse give boxes whose totals stay in range
# Timed costs of one scan and of one leaf. Under Euclidean distance, each column adds 1 to both.
_SCAN_COST, _LEAF_COST, _LEAVES_PER_FLOAT_SCAN = 850, 30, 70
_DOUBLING_ROWS = 3e6  # the scan tests the box of every cell, which doubles its cost at this size


class Backends:
    """Builds each backend once, when it is first needed."""

    def __init__(self, points: Floats, norm: Norm, split: str) -> None:
        self._points, self._norm, self._split = points, norm, split
        self._built: dict[str, Backend] = {}
        self._direct, self._spent = Direct(points, norm), 0.0
        self._tree_work: float | None = None

    def named(self, name: str, n_jobs: int | None) -> Backend:
        if name not in self._built:
            points, norm = self._points, self._norm
            self._built[name] = (
                Tree(points, norm, n_jobs, self._split) if name == "tree" else Scan(points, norm, n_jobs)
            )
        return self._built[name]

    def best_for(self, queries: int, wanted: Wanted, n_jobs: int | None) -> Backend:
        rows, columns = self._points.shape
        measured_again = _MEASURING_AGAIN * min(1, wanted.k * PANEL / rows)
        work = queries * (self._norm.effort + measured_again)
        if (work + 1) * rows * (columns + _ROW_COST) <= _TINY_JOB:
            return self._direct
        most_work = _LEEWAY * min(2, 1 + rows / _LONG) if wanted.k == 1 else 1
        if self._tree_work is None:
            # Building waits until direct searches have cost as much, which at worst doubles the total.
            self._spent += work + PASS
            if self._spent <= min(_BUILDING, _BUILDING_PER_COLUMN * columns):
                return self._direct
            self._tree_work = self._try_tree(most_work, n_jobs)
        return self.named("tree" if self._tree_work <= most_work else "scan", n_jobs)

    def _try_tree(self, most_work: float, n_jobs: int | None) -> float:
        """The tree's work for a query, over the scan's. The leaves it visits reveal the real dimension."""
        rows, columns = len(self._points), int(self._points.shape[1])
        size = np.abs(self._points[:: 1 + rows // _SIZED_ROWS]).max()
        if isinstance(self._norm, Mismatches) or (size and not 1 / _SQUARABLE < size < _SQUARABLE):
            return np.inf  # boxes would rule nothing out
        # The leaves that the tree can visit in the time of a scan.
        in_integers = (_SCAN_COST + columns) / (_LEAF_COST + columns)
        affordable = in_integers if isinstance(self._norm, Euclidean) else _LEAVES_PER_FLOAT_SCAN
        affordable *= 1 + rows / _DOUBLING_ROWS
        if columns <= _FEW_COLUMNS or rows <= _FEW_ROWS:
            return 0 if columns <= _FEW_COLUMNS else rows / _ROWS_PER_LEAF / affordable
        # A tree on some of the rows comes first, since most wide tables fail at a fraction of the cost.
        for stride in dict.fromkeys([min(_WIDEST_STRIDE, 1 + int(rows / affordable) // _SAMPLE_ROWS), 1]):
            points = np.ascontiguousarray(self._points[::stride])
            tree = Tree(points, self._norm, n_jobs, self._split)
            probes = points[np.arange(_PROBES) * len(points) // _PROBES]
            if (work := tree.leaves_visited(probes, _PROBE_K) / affordable) > most_work:
                return work
        self._built["tree"] = tree
        return work
