"""Summaries of scores over seeds, with 95% intervals. Higher scores are better, and NaN marks a run without one."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cache
from math import ceil, nan

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

ALPHA = 0.05
NORMAL = float(stats.norm.ppf(1 - ALPHA / 2))
TAIL = 0.25  # the share of worst runs that the CVaR averages
MIN_SEEDS, MIN_CVAR_SEEDS = 5, 10  # for an interval or a test
RESAMPLES = 1000
BATCH = 2_000_000  # resampled scores in memory at once
ROUNDING = 1e-9  # scores this close, relative to their size, are equal

TOO_FEW, NO_VARIATION, NO_RUNS = "too few seeds", "no variation", "no runs"


@dataclass(frozen=True)
class Estimate:
    """A value and its interval, from `runs` scores. Where either is NaN, `note` says why."""

    value: float
    low: float = nan
    high: float = nan
    runs: int = 0
    note: str = ""


def mean(scores: ArrayLike) -> np.ndarray:
    """The mean along the last axis."""
    scores = np.asarray(scores, dtype=float)
    missing = np.isnan(scores)
    if not missing.any():
        return scores.mean(-1)
    with np.errstate(invalid="ignore"):
        return np.where(missing, 0, scores).sum(-1) / (~missing).sum(-1)


def interquartile_mean(scores: ArrayLike) -> np.ndarray:
    """The mean without the lowest and the highest quarter, rounded down as in `scipy.stats.trim_mean`."""
    return _mean_between(scores, lambda count: (count // 4, count - count // 4))


def cvar(scores: ArrayLike, tail: float = TAIL) -> np.ndarray:
    """The mean of the worst share `tail` of the scores. The score at the boundary counts in part."""
    if not 0 < tail <= 1:
        raise ValueError(f"tail must be above 0 and at most 1, not {tail}")
    return _mean_between(scores, lambda count: (0, tail * count))


def _mean_between(scores: ArrayLike, ranks: Callable[[np.ndarray], tuple[ArrayLike, ArrayLike]]) -> np.ndarray:
    ordered = np.sort(np.asarray(scores, dtype=float), axis=-1)
    missing = np.isnan(ordered)
    count = (~missing).sum(-1, keepdims=True) if missing.any() else np.array(ordered.shape[-1])
    weights = np.diff(np.clip(np.arange(ordered.shape[-1] + 1), *ranks(count)))
    ordered[missing] = 0
    with np.errstate(invalid="ignore"):
        return (ordered * weights).sum(-1) / weights.sum(-1)


# Each statistic, and the share of the seeds that it averages.
STATISTICS: dict[str, tuple[Callable[[np.ndarray], np.ndarray], float]] = {
    "mean": (mean, 1.0),
    "iqm": (interquartile_mean, 0.5),
    "cvar": (cvar, TAIL),
}


def estimate(scores: ArrayLike, statistic: str = "mean", strata: Sequence[Hashable] | None = None) -> Estimate:
    """The `mean`, `iqm` or `cvar` of `scores[seed]` or `scores[task, seed]`, with a stratified bootstrap interval.

    Seeds are resampled within each task. Tasks with the same entry in `strata` are resampled together, which is right
    where they share random numbers.

    The percentile interval alone is too narrow for few seeds, and a CVaR's can never reach below the worst run. So it
    is widened to include Student's interval on the bootstrap's standard error, with degrees of freedom from the number
    of seeds that the statistic averages.
    """
    if statistic not in STATISTICS:
        raise ValueError(f"statistic must be one of {', '.join(STATISTICS)}, not {statistic!r}")
    function, share = STATISTICS[statistic]
    table = np.atleast_2d(np.asarray(scores, dtype=float))
    table = table[:, ~np.isnan(table).all(0)]
    runs, seeds = int((~np.isnan(table)).sum()), table.shape[1]
    if not runs:
        return Estimate(nan, note=NO_RUNS)
    if statistic == "cvar" and runs * TAIL < 1:
        return Estimate(nan, runs=runs, note=TOO_FEW)
    value = float(function(table.ravel()))
    if seeds < (MIN_CVAR_SEEDS if statistic == "cvar" else MIN_SEEDS):
        return Estimate(value, runs=runs, note=TOO_FEW)
    resampled = _bootstrap(table, function, range(len(table)) if strata is None else strata)
    if not varies(resampled):
        return Estimate(value, runs=runs, note=NO_VARIATION)
    reach = NORMAL * resampled.std() * widening(seeds, ceil(share * seeds))
    low, high = np.quantile(resampled, [ALPHA / 2, 1 - ALPHA / 2])
    return Estimate(value, float(min(low, value - reach)), float(max(high, value + reach)), runs)


def _bootstrap(
    table: np.ndarray, function: Callable[[np.ndarray], np.ndarray], strata: Sequence[Hashable]
) -> np.ndarray:
    rng, seeds = np.random.default_rng(0), table.shape[1]
    groups = [table[[stratum == name for stratum in strata]].T for name in dict.fromkeys(strata)]
    batch = max(1, BATCH // table.size)
    values = []
    for done in range(0, RESAMPLES, batch):
        count = min(batch, RESAMPLES - done)
        drawn = [group.take(rng.integers(seeds, size=(count, seeds)), axis=0).reshape(count, -1) for group in groups]
        values.append(function(np.hstack(drawn)))
    resampled = np.concatenate(values)
    return resampled[~np.isnan(resampled)]


@cache
def widening(seeds: int, averaged: int) -> float:
    """How much wider Student's interval is than the bootstrap's, for a statistic that averages so many of the seeds."""
    return float(stats.t.ppf(1 - ALPHA / 2, averaged - 1) / NORMAL * np.sqrt(seeds / (seeds - 1)))


def varies(values: np.ndarray) -> bool:
    return bool(np.ptp(values) > ROUNDING * np.abs(values).max())


def difference(first: ArrayLike, second: ArrayLike) -> np.ndarray:
    """`first - second`, and exactly 0 where they differ by rounding alone."""
    first, second = np.asarray(first, dtype=float), np.asarray(second, dtype=float)
    return np.where(np.isclose(first, second, rtol=ROUNDING, atol=1e-14), 0.0, first - second)


def chance_worse(scores: ArrayLike, baseline: ArrayLike) -> Estimate:
    """The share of runs that fall below their baseline, with Clopper and Pearson's exact interval."""
    gaps = difference(scores, baseline)
    runs, worse = int((~np.isnan(gaps)).sum()), int((gaps < 0).sum())
    if not runs:
        return Estimate(nan, note=NO_RUNS)
    if runs < MIN_SEEDS:
        return Estimate(worse / runs, runs=runs, note=TOO_FEW)
    return Estimate(worse / runs, *_exact_interval(worse, runs), runs)


@cache
def _exact_interval(hits: int, runs: int) -> tuple[float, float]:
    low, high = stats.binomtest(hits, runs).proportion_ci(1 - ALPHA)
    return float(low), float(high)


def performance_profile(scores: ArrayLike, thresholds: ArrayLike) -> np.ndarray:
    """The share of runs that reach each threshold. A run without a score reaches none."""
    scores = np.asarray(scores, dtype=float).ravel()
    ordered = np.sort(scores[~np.isnan(scores)])
    return (len(ordered) - np.searchsorted(ordered, np.asarray(thresholds) - ROUNDING)) / len(scores)
