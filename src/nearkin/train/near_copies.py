"""Find rows that are copies but for a little noise, as augmenting a table or measuring twice leaves them.

Take a small radius. In smooth data, however dense, a row's nearest neighbour is at least as likely to lie
in the shell from there to twice as far as in the ball within it. Near-copies fill the ball, and leave the
shell empty. They matter only if their outcomes agree more than those of the nearest other rows do.
"""

from collections.abc import Sequence

import numpy as np

from nearkin.numerics.hashing import row_hashes
from nearkin.numerics.moments import moments
from nearkin.numerics.sampling import at_most
from nearkin.numerics.uncertainty import Design
from nearkin.runtime.arrays import Bools, Floats, Ints
from nearkin.search.index import Index
from nearkin.search.neighbours import first_rows as first_of_lists
from nearkin.search.rows import HandedOver
from nearkin.tables.columns import Column
from nearkin.train.rowwise import AnyArray

_ROWS_ASKED, _LARGEST_FAMILY = 1_000, 64
_FEWEST_FAMILIES = 15  # fewer tight clusters are the table's classes or settings, and could be chance
_MOST_NOISE, _LEAST_NOISE, _RADII = 0.2, 1e-12, 120  # of the typical distance, and of that in turn
_LEAST_SHARE, _TIMES_CHANCE = 0.02, 3  # of rows have a full ball and an empty shell, and over the reverse
_CLOSER, _LEVEL = 0.8, 0.01  # the loss with a near-copy over that with a stranger, and its p-value
_INTO_SHELL = 1.5  # rows are linked up to the middle of the empty shell
_LINKS = 8  # for each row are enough to join its family up
_MOST_IN_ONE = 0.1  # of the rows; a larger family is a dense region
_MARK_BITS = 16  # rows with other categories seldom share all of them


def near_copies(values: Floats, columns: Sequence[Column], outcomes: AnyArray, start: int = 0) -> Ints | None:
    """For each row, the first row of its family (or itself). None where there are no near-copies.

    `outcomes` are class codes if their type is whole. Only the rows from `start` on are asked about.
    """
    columns = [column for column in columns for _ in range(column.width)]
    numbers = np.array([column.kind != "category" for column in columns], np.bool_) & ~np.isnan(values).all(
        axis=0
    )
    _, first_rows, pattern_of_row = np.unique(row_hashes(values), return_index=True, return_inverse=True)
    asked = np.unique(pattern_of_row[start:])
    if not numbers.any() or len(first_rows) < 2 * _FEWEST_FAMILIES:
        return None
    points, widest = _points(values, first_rows, numbers)
    index, outcomes = Index(HandedOver(points)), outcomes[first_rows]
    radius = _radius(index, at_most(asked, _ROWS_ASKED), outcomes, widest)
    if radius is None:
        return None
    families = _linked(index, asked, radius * _INTO_SHELL)
    if np.bincount(families).max() > max(_LARGEST_FAMILY, _MOST_IN_ONE * len(families)) or _are_the_classes(
        families, outcomes
    ):
        return None
    _, firsts, family_of_row = np.unique(families[pattern_of_row], return_index=True, return_inverse=True)
    return firsts[family_of_row]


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
    return np.column_stack([points, bits * (4 * widest)]), widest


def _nearest_others(index: Index, rows: Ints, k: int) -> tuple[Floats, Ints]:
    k = min(k, len(index) - 1)
    return first_of_lists(index.neighbours(None, k, leave_out=rows), index.copies, k)


def _radius(index: Index, rows: Ints, outcomes: AnyArray, widest: float) -> float | None:
    """That within which these rows have their near-copies, if they have any."""
    distances, others = _nearest_others(index, rows, _LARGEST_FAMILY)
    radii = np.geomspace(widest, widest * _LEAST_NOISE, _RADII)
    radii = radii[radii >= distances[:, 0].min()]
    if not len(radii):
        return None
    in_ball, in_shell = ((distances <= reach[:, None, None]).sum(axis=2) for reach in (radii, 2 * radii))
    apart = (in_ball > 0) & (in_shell == in_ball) & (in_ball < distances.shape[1])
    by_chance = ((in_ball == 0) & (in_shell > 0)).sum(axis=1)
    best = np.argmax(apart.sum(axis=1) - _TIMES_CHANCE * by_chance)
    found = np.flatnonzero(apart[best])
    if len(found) - _TIMES_CHANCE * by_chance[best] < max(_FEWEST_FAMILIES, _LEAST_SHARE * len(rows)):
        return None
    own, kin, strangers = (
        outcomes[at] for at in (rows[found], others[found, 0], others[found, in_ball[best, found]])
    )
    with_kin, without = (
        (own != each) * 1.0 if own.dtype.kind == "i" else np.abs(own - each) for each in (kin, strangers)
    )
    gain = Design.of(len(found)).mean(without - with_kin)
    return (
        float(radii[best])
        if with_kin.mean() < _CLOSER * without.mean() and gain.p_above_zero() < _LEVEL
        else None
    )


def _linked(index: Index, rows: Ints, radius: float) -> Ints:
    """Each stored row's family, where `rows` are linked to those within the radius."""
    from scipy.sparse import coo_array, csgraph  # slow to import, and seldom needed

    distances, others = _nearest_others(index, rows, _LINKS)
    at, places = np.nonzero(distances <= radius)
    links = coo_array((np.ones(len(at), np.bool_), (rows[at], others[at, places])), (len(index),) * 2)
    return np.asarray(csgraph.connected_components(links, directed=False)[1], np.int64)


def _are_the_classes(families: Ints, outcomes: AnyArray) -> bool:
    """Too few families, or about one for each class: then none could be predicted from another."""
    count = np.count_nonzero(np.bincount(families) > 1)
    return bool(
        count < _FEWEST_FAMILIES
        or (outcomes.dtype.kind == "i" and families.max() < 2 * len(np.unique(outcomes)))
    )
