"""Comparing algorithms that learned from the same datasets, and choosing among them."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from math import nan

import numpy as np
from numpy.typing import ArrayLike
from scipy import special, stats

from offsupport.results.statistics import MIN_SEEDS, ROUNDING, Estimate, difference, estimate, mean


def paired_test(first: ArrayLike, second: ArrayLike) -> np.ndarray:
    """The two-sided p-value of the paired t-test along the last axis, over the seeds where both have a score.

    It is NaN for too few seeds. Differences that never vary have no t statistic, and get the sign test.
    """
    gaps = difference(first, second)
    seeds, centre = (~np.isnan(gaps)).sum(-1), mean(gaps)
    spread = np.sqrt(mean((gaps - centre[..., None]) ** 2))
    # `stats.ttest_rel` loops in Python over rows that hold a NaN, and a sweep can have a million pairs.
    with np.errstate(divide="ignore", invalid="ignore"):
        student = 2 * special.stdtr(seeds - 1, -abs(centre) / spread * np.sqrt(seeds - 1))
    cases = [seeds < MIN_SEEDS, spread > ROUNDING * abs(centre), centre == 0]
    return np.select(cases, [nan, student, 1.0], 2 * 0.5**seeds)[()]


def holm(p_values: ArrayLike) -> np.ndarray:
    """Holm's adjustment, which bounds the chance of any false rejection. NaN is no test, and stays NaN."""
    p_values = np.asarray(p_values, dtype=float)
    order = np.argsort(p_values)[: (~np.isnan(p_values)).sum()]
    adjusted = np.full(p_values.shape, nan)
    adjusted[order] = np.minimum(np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1)), 1)
    return adjusted


def probability_of_improvement(
    first: ArrayLike, second: ArrayLike, strata: Sequence[Hashable] | None = None
) -> Estimate:
    """The chance that `first` beats `second` on the same dataset. Ties count half, and a run without a score loses."""
    lost, won = np.isnan(np.asarray(first, dtype=float)), np.isnan(np.asarray(second, dtype=float))
    signs = np.where(lost | won, won.astype(float) - lost, np.sign(difference(first, second)))
    return clipped(estimate((signs + 1) / 2, strata=strata), 0, 1)


def clipped(found: Estimate, lowest: float, highest: float) -> Estimate:
    """The same estimate, with its interval cut to the values that are possible."""
    low, high = np.clip([found.low, found.high], lowest, highest)
    return replace(found, low=float(low), high=float(high))


def expected_best(scores: ArrayLike, budget: int, judged_by: ArrayLike | None = None) -> float:
    """The expected score of the best of `budget` draws, with replacement, from `scores`.

    With `judged_by`, the best draw is the one that is highest there. Ties are broken at random, and NaN is lowest.
    """
    if budget < 1:
        raise ValueError(f"budget must be at least 1, not {budget}")
    scores = np.asarray(scores, dtype=float)
    merit = np.nan_to_num(np.asarray(scores if judged_by is None else judged_by, dtype=float), nan=-np.inf)
    merit, scores = merit[~np.isnan(scores)], scores[~np.isnan(scores)]
    if not len(scores):
        return nan
    upto, below = stats.rankdata(merit, "max"), stats.rankdata(merit, "min") - 1
    chances = ((upto / len(scores)) ** budget - (below / len(scores)) ** budget) / (upto - below)
    return float(chances @ scores)


def held_out_merit(scores: np.ndarray) -> np.ndarray:
    """For each entry of `scores[setting, seed]`, the setting's mean over the other half of the seeds: odd for even."""
    halves = np.stack([mean(scores[:, 1::2]), mean(scores[:, ::2])], axis=1)
    return halves[:, np.arange(scores.shape[1]) % 2]


def oracle_choice(scores: ArrayLike) -> np.ndarray:
    """For each seed, the row of `scores[setting, seed]` that is best on the other half of the seeds."""
    scores = np.asarray(scores, dtype=float)
    if scores.shape[1] < 2:
        raise ValueError("choosing on other seeds needs at least two seeds")
    return np.nan_to_num(held_out_merit(scores), nan=-np.inf).argmax(0)
