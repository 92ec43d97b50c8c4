"""Sites in blocks of up to 32 under a binary tree of boxes: the layout that wide windows are summed over.

Nodes are numbered as in a heap, and the second half of them are the leaves.

With one input, a branch holds a block too: 32 Chebyshev points across its box, among which every site's
weight is dealt out by Lagrange interpolation. Any polynomial of degree below 32 has the same weighted sum
over those points as over the sites. On either side of a query a kernel of finite reach is such a polynomial,
even when squared and multiplied by x^4, and so is a short stretch of a Gaussian to within rounding. A window
of k sites is therefore summed in O(log k) blocks.
"""

from operator import add
from typing import NamedTuple

import numpy as np
from numba import types

from nearkin.runtime.arrays import Floats, Ints
from nearkin.runtime.kernels import lean_kernel
from nearkin.runtime.vectors import Memory, Value, primitive
from nearkin.search.boxes import aligned_zeros
from nearkin.search.tree.build import build

BLOCK = 32

_ANGLES = (np.arange(BLOCK) + 0.5) * np.pi / BLOCK
_CHEBYSHEV = (1 - np.cos(_ANGLES)) / 2
_BARYCENTRIC = (-1.0) ** np.arange(BLOCK) * np.sin(_ANGLES)


class Blocks(NamedTuple):
    """`coordinates` is (nodes, columns, BLOCK). Those of a branch count from its `lower` corner.

    `sites` is (leaves, leaf_size). A leaf with one site fewer repeats its last, without weight.
    """

    sites: Ints
    leaf_size: int
    lower: Floats
    upper: Floats
    coordinates: Floats


def make_blocks(points: Floats, n_jobs: int | None) -> Blocks:
    """The points are distinct, and sorted if they have one column."""
    count, columns = points.shape
    leaves = 1 << ((count - 1) // BLOCK).bit_length()
    order = np.arange(count) if columns == 1 else build(points, False, BLOCK, n_jobs).sites
    bounds, leaf_size = np.arange(leaves + 1) * count // leaves, -(-count // leaves)
    sites = order[np.minimum(bounds[:-1, None] + np.arange(leaf_size), bounds[1:, None] - 1)]
    lower, upper = np.empty((2, 2 * leaves, columns))
    coordinates = aligned_zeros((2 * leaves, columns, BLOCK), np.float64)
    own = coordinates[leaves:, :, :leaf_size]
    own[:] = points.take(sites, axis=0).mT
    lower[leaves:], upper[leaves:] = own.min(axis=2), own.max(axis=2)
    level = leaves
    while level := level // 2:
        left, right = slice(2 * level, 4 * level, 2), slice(2 * level + 1, 4 * level, 2)
        lower[level : 2 * level] = np.minimum(lower[left], lower[right])
        upper[level : 2 * level] = np.maximum(upper[left], upper[right])
    if columns == 1:
        coordinates[1:leaves] = (upper[1:leaves] - lower[1:leaves])[..., None] * _CHEBYSHEV
    return Blocks(sites, leaf_size, lower, upper, coordinates)


def weigh_blocks(blocks: Blocks, masses: Floats, totals: Floats) -> Floats:
    """Each site's weight and weighted outcome, laid out as (2, nodes, BLOCK)."""
    amounts = aligned_zeros((2, len(blocks.lower), BLOCK), np.float64)
    real = np.diff(blocks.sites, prepend=-1) != 0
    in_leaves = amounts[:, len(blocks.sites) :, : blocks.leaf_size]
    in_leaves[:] = masses[blocks.sites] * real, totals[blocks.sites] * real
    if blocks.lower.shape[1] == 1:
        _weigh_branches(blocks, amounts)
    return amounts


@lean_kernel
def _weigh_branches(blocks: Blocks, amounts: Floats) -> None:
    leaves = len(blocks.sites)
    for child in range(2 * leaves - 1, 1, -1):
        parent = child // 2
        width = blocks.upper[parent, 0] - blocks.lower[parent, 0]
        shift = (blocks.lower[child, 0] if child < leaves else 0.0) - blocks.lower[parent, 0]
        for i in range(BLOCK if child < leaves else blocks.leaf_size):
            place = (blocks.coordinates[child, 0, i] + shift) / width
            _interpolate(place, _CHEBYSHEV, _BARYCENTRIC, amounts[0, child, i], amounts[0, parent])
            _interpolate(place, _CHEBYSHEV, _BARYCENTRIC, amounts[1, child, i], amounts[1, parent])


@primitive(types.void)
def _interpolate(place: Value, points: Memory, barycentric: Memory, amount: Value, amounts: Memory) -> None:
    """Share an amount at `place` among the points. The tiny term avoids 0 / 0 if it falls on one."""
    parts = barycentric.load(BLOCK) / (place - points.load(BLOCK) + 1e-100)
    amounts.store(amounts.load(BLOCK) + parts * (amount / parts.fold(add)))
