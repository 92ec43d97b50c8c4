"""Prepare the stored rows to be predicted honestly: their parts, their kin, and which can be known again."""

import numpy as np

from nearkin.model.cross_fit import NO_PART, CrossFit
from nearkin.model.recognising import input_hashes
from nearkin.runtime.arrays import Bools, Floats, Ints
from nearkin.train.duplicates import chance_repeats
from nearkin.train.sample import Sample
from nearkin.train.selection import Choice

_RARELY = 0.03  # of new rows may be taken for stored ones; that costs each just one neighbour


def cross_fit(sample: Sample, copies: Ints | None, training: Sample, choice: Choice) -> CrossFit:
    """For all rows of `sample`, of which the `training` rows made the `choice`."""
    rows, parts = np.arange(len(sample)), np.full(len(sample), NO_PART)
    parts[sample.positions.searchsorted(training.positions)] = choice.parts
    _, first_rows, patterns = np.unique(input_hashes(sample.values), return_index=True, return_inverse=True)
    originals = rows if copies is None else copies
    distinctive = _distinctive(sample.values, first_rows, patterns, originals)[patterns]
    twins = np.where(distinctive, originals[first_rows[patterns]], originals)
    related = np.zeros(len(sample), np.bool_)
    for kin in (sample.groups, twins):
        if kin is not None and np.ptp(kin):
            _, units, sizes = np.unique(kin, return_inverse=True, return_counts=True)
            shared = np.full(len(sizes), NO_PART)
            np.maximum.at(shared, units, parts)
            # The metric did not learn from kin in the holdout, so any part will do for them.
            shared = np.where(
                (shared < 0) & (sizes > 1), np.arange(len(sizes)) % (choice.parts.max() + 1), shared
            )
            parts, related = shared[units], related | (sizes[units] > 1)
    if np.bincount(parts[related]).max(initial=0) > len(sample) - 2:  # none would be left to vote
        related[:] = False
    if not choice.spaces:
        parts[~related] = NO_PART
    return CrossFit(parts, related, distinctive, choice.spaces, choice.intervals_of_spaces)


def _distinctive(values: Floats, first_rows: Ints, patterns: Ints, originals: Ints) -> Bools:
    """For each pattern of inputs, whether a new case would hardly have it by chance.

    A new case repeats a stored one about as often as the stored ones repeat each other (Good and Turing).
    Where that is often, the patterns that chance favours least may still be safe.
    """
    cases = np.maximum(np.bincount(patterns, originals == np.arange(len(values))), 1)
    repeated, allowed = np.where(cases > 1, cases, 0), _RARELY * cases.sum()
    if not repeated.any() and _share_of_grid(values[first_rows]) > _RARELY:  # laid out, not drawn
        return np.zeros(len(cases), np.bool_)
    if repeated.sum() <= allowed:
        return np.ones(len(cases), np.bool_)
    ranks = np.unique(chance_repeats(values[first_rows])[0], return_inverse=True)[1]
    safe = np.bincount(ranks, repeated).cumsum() <= _RARELY * np.bincount(ranks, cases).cumsum()
    return np.asarray((ranks <= np.flatnonzero(safe).max(initial=-1)) & (cases == 1))


def _share_of_grid(patterns: Floats) -> float:
    """The share that they fill of all combinations of values, at each input's finest step."""
    share = float(len(patterns))
    for column in patterns.T:
        steps = np.diff(np.unique(column[~np.isnan(column)]))
        with np.errstate(over="ignore"):
            share /= 1 + steps.sum() / steps.min(initial=np.inf)
        if share <= _RARELY:
            break
    return share
