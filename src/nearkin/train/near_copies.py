"""Find rows that are copies but for a little noise, as augmenting a table or measuring twice leaves them.

Take a small radius. In smooth data, however dense, a row's nearest neighbour is at least as likely to lie
in the shell of equal volume around that ball as in the ball. Near-copies fill the ball, and leave the
shell empty. They matter only if their outcomes agree more than those of the nearest other rows do.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nearkin.numerics.hashing import row_hashes
from nearkin.numerics.moments import LEAST, moments
from nearkin.numerics.sampling import at_most
from nearkin.numerics.uncertainty import Design
from nearkin.runtime.arrays import Bools, Floats, Ints, first_with_key
from nearkin.search.index import Index
from nearkin.search.neighbours import first_rows as first_of_lists
from nearkin.search.rows import HandedOver
from nearkin.tables.columns import Column
from nearkin.train.rowwise import AnyArray

_ROWS_ASKED, _LARGEST_FAMILY = 1_000, 64
_ROWS_GLANCED = 300  # all but surely include a near-copy, if there are enough to count
_FEWEST_FAMILIES = 15  # fewer tight clusters are the table's classes or settings, and could be chance
_MOST_NOISE, _LEAST_NOISE, _RADII = 0.35, 1e-12, 240  # of the typical distance, and of that in turn
_THINNEST_SHELL, _THICKEST_SHELL = 1.3, 2.0  # the outer radius over the inner; the second is for a line
_FLATTEST = 0.2  # of the rows lie in fewer dimensions than the shell is made for
_LEAST_SHARE, _TIMES_CHANCE = 0.02, 3  # of rows have a full ball and an empty shell, and over the reverse
_CLOSER, _LEVEL = 0.8, 0.01  # the loss with a near-copy over that with a stranger, and its p-value
# Past this share of the typical distance, rows may just be alike, as two cars of one model are. Then they
# must differ in several numbers, as noise makes them, and be far closer in outcome.
_FAINT, _FAR_CLOSER = 0.05, 0.3
# New rows will fall into large clusters too, such as towns. Unless made by copying, those differ in outcome
# within, and their sizes vary as counts do, with a variance of at least their mean.
_LARGE, _SAME_OUTCOME, _EVEN_SIZES = 8, 0.05, 0.5
_LINKS = 8  # for each row are enough to join its family up
_MOST_IN_ONE = 0.05  # of the rows; a larger family is a dense region
_MARK_BITS, _MARK_STEP = 16, 8  # rows of other categories seldom share all; a step is 8 widest radii


class _Kinship(NamedTuple):
    radius: float
    relatives: int
    """That a typical near-copy has."""
    closeness: float
    """The loss of predicting a row from its near-copy, over that from the nearest stranger."""


def near_copies(values: Floats, columns: Sequence[Column], outcomes: AnyArray, start: int = 0) -> Ints | None:
    """For each row, the first row of its family (or itself). None where there are no near-copies.

    `outcomes` are class codes if their type is whole. Only the rows from `start` on are asked about.
    """
    columns = [column for column in columns for _ in range(column.width)]
    numbers = np.array([column.kind != "category" for column in columns], np.bool_) & ~np.isnan(values).all(
        axis=0
    )
    if not numbers.any():
        return None
    _, first_rows, pattern_of_row = np.unique(row_hashes(values), return_index=True, return_inverse=True)
    asked = np.unique(pattern_of_row[start:])
    if len(first_rows) < 2 * _FEWEST_FAMILIES:
        return None
    points, widest = _points(values, first_rows, numbers)
    index, outcomes = Index(HandedOver(points)), outcomes[first_rows]
    kinship = _kinship(index, at_most(asked, _ROWS_ASKED), outcomes, widest)
    families = None if kinship is None else _families(index, asked, kinship)
    if families is None or (outcomes.dtype.kind == "i" and families.max() < 2 * len(np.unique(outcomes))):
        return None  # with about one family for each class, none could be predicted from another
    return first_with_key(families[pattern_of_row])


def _points(values: Floats, rows: Ints, numbers: Bools) -> tuple[Floats, float]:
    """Standardised numbers, and marks that keep rows of other categories or gaps far apart.

    Also the widest radius that could be noise.
    """
    points = values[rows] if numbers.all() else values[np.ix_(rows, numbers)]
    gaps, spread = np.isnan(points), moments(points)
    points -= spread.means
    points *= spread.scales
    points[gaps] = 0
    # By a median, since a long tail squeezes most rows into a small part of a standard deviation.
    first, second = points[np.random.default_rng(0).integers(len(points), size=(2, _ROWS_ASKED))]
    lengths = np.linalg.norm(first - second, axis=1)
    widest = _MOST_NOISE * float(np.median(lengths[lengths > 0]) if lengths.any() else 1)
    if numbers.all() and not gaps.any():
        return points, widest
    marks = row_hashes(np.column_stack([values[np.ix_(rows, ~numbers)], gaps[:, gaps.any(axis=0)]]))
    bits = np.unpackbits(marks.view(np.uint8).reshape(len(rows), -1), axis=1, count=_MARK_BITS)
    return np.column_stack([points, bits * (_MARK_STEP * widest)]), widest


def _nearest_others(index: Index, rows: Ints, k: int) -> tuple[Floats, Ints]:
    k = min(k, len(index) - 1)
    return first_of_lists(index.neighbours(None, k, leave_out=rows), index.copies, k)


def _kinship(index: Index, rows: Ints, outcomes: AnyArray, widest: float) -> _Kinship | None:
    """How near these rows' near-copies are, if they have any."""
    if _nearest_others(index, at_most(rows, _ROWS_GLANCED), 1)[0].min() > widest:
        return None
    distances, others = _nearest_others(index, rows, _LARGEST_FAMILY)
    radii, shell = np.geomspace(widest, widest * _LEAST_NOISE, _RADII), _shell(distances, widest)
    radii = radii[radii >= distances[:, 0].min()]
    if not len(radii):
        return None
    in_ball, in_shell = ((distances <= reach[:, None, None]).sum(axis=2) for reach in (radii, shell * radii))
    apart = (in_ball > 0) & (in_shell == in_ball) & (in_ball < distances.shape[1])
    # By the thickest shell, since whole numbers leave a thin one empty.
    by_chance = ((in_ball == 0) & (distances[:, 0] <= _THICKEST_SHELL * radii[:, None])).sum(axis=1)
    excess = apart.sum(axis=1) - _TIMES_CHANCE * by_chance
    if excess.max() < max(_FEWEST_FAMILIES, _LEAST_SHARE * len(rows)):
        return None
    found = np.flatnonzero(apart[best := excess.argmax()])
    relatives = in_ball[best, found]
    own, kin, strangers = (outcomes[at] for at in (rows[found], others[found, 0], others[found, relatives]))
    with_kin, without = (
        (own != each) * 1.0 if own.dtype.kind == "i" else np.abs(own - each) for each in (kin, strangers)
    )
    gain = Design.of(len(found)).mean(without - with_kin)
    differing = np.median((index.points_of(rows[found]) != index.points_of(others[found, 0])).sum(axis=1))
    faint = radii[best] <= _FAINT / _MOST_NOISE * widest
    closer = _CLOSER if faint else _FAR_CLOSER
    if (
        (differing < 2 and not faint)
        or with_kin.mean() >= closer * without.mean()
        or gain.p_above_zero() >= _LEVEL
    ):
        return None
    return _Kinship(
        radii[best] * (1 + shell) / 2, int(np.median(relatives)), with_kin.mean() / without.mean()
    )


def _shell(distances: Floats, widest: float) -> float:
    """The factor on a radius that doubles the rows within it, as the further neighbours show it."""
    halfway, furthest = distances[:, distances.shape[1] // 2], distances[:, -1]
    factors = np.where(furthest < _MARK_STEP * widest, furthest / np.maximum(halfway, LEAST), _THICKEST_SHELL)
    return float(np.clip(np.quantile(factors, 1 - _FLATTEST), _THINNEST_SHELL, _THICKEST_SHELL))


def _families(index: Index, rows: Ints, kinship: _Kinship) -> Ints | None:
    """Each stored row's family, where `rows` are linked to their near-copies. None if those are no copies."""
    from scipy.sparse import coo_array, csgraph  # slow to import, and seldom needed

    distances, others = _nearest_others(index, rows, _LINKS)
    for links in range(distances.shape[1], 0, -1):  # where families touch, fewer links keep them apart
        at, places = np.nonzero(distances[:, :links] <= kinship.radius)
        graph = coo_array((np.ones(len(at), np.bool_), (rows[at], others[at, places])), (len(index),) * 2)
        families = np.asarray(csgraph.connected_components(graph, directed=False)[1], np.int64)
        sizes = np.bincount(families)
        if sizes.max() <= max(_LARGEST_FAMILY, _MOST_IN_ONE * len(families)):
            break
        if links < kinship.relatives:
            return None
    else:
        return None
    sizes = sizes[sizes > 1]
    copied = kinship.closeness <= _SAME_OUTCOME and sizes.var() <= _EVEN_SIZES * sizes.mean()
    return families if len(sizes) >= _FEWEST_FAMILIES and (kinship.relatives < _LARGE or copied) else None
