"""How fast suboptimality falls as the data grows."""

from dataclasses import astuple
from functools import lru_cache
from math import isnan

import numpy as np
import pandas as pd

from offsupport.report.content import Row, Table
from offsupport.report.style import signed
from offsupport.report.view import View
from offsupport.results.slopes import fitted_slope
from offsupport.results.statistics import MIN_SEEDS, NO_VARIATION, ROUNDING, TOO_FEW, Estimate, widening
from offsupport.results.variables import WORLDS

COLUMNS = [
    "environment",
    "dataset",
    "algorithm",
    "variable",
    "slope",
    "slope_low",
    "slope_high",
    "slope_seeds",
    "slope_note",
]


@lru_cache(maxsize=2)
def slopes(view: View) -> pd.DataFrame:
    """The log-log slope of each mean suboptimality, with its interval."""
    rows = []
    for key, runs in view.runs.groupby(COLUMNS[:3], sort=False):
        sizes, places = np.unique(runs["size"], return_inverse=True)
        for variable in (f"suboptimality_{world}" for world in WORLDS):
            losses = np.full((len(sizes), runs["seed"].max() + 1), np.nan)
            losses[places, runs["seed"]] = runs[variable]
            rows.append((*key, variable, *astuple(slope_estimate(sizes, losses))))
    return pd.DataFrame(rows, columns=COLUMNS)


def slope_estimate(sizes: np.ndarray, losses: np.ndarray) -> Estimate:
    """The slope of `losses[size, seed]`. Its percentile interval is widened for few seeds, as the others are."""
    losses = losses[:, ~np.isnan(losses).all(0)]
    seeds = int((~np.isnan(losses)).sum(1).min())
    if len(sizes) < 2 or not seeds:
        return Estimate(np.nan, note="one size" if seeds else "failed runs")
    slope, low, high = fitted_slope(sizes, losses)
    if isnan(slope):
        return Estimate(slope, runs=seeds, note="reaches 0")
    if seeds < MIN_SEEDS:
        return Estimate(slope, runs=seeds, note=TOO_FEW)
    if isnan(low) or high - low < ROUNDING:
        return Estimate(slope, runs=seeds, note="too many zeros" if isnan(low) else NO_VARIATION)
    factor = widening(seeds, seeds)
    return Estimate(slope, slope + factor * (low - slope), slope + factor * (high - slope), seeds)


def slope_table(view: View) -> list[Table]:
    fits = slopes(view)
    if fits["slope"].isna().all():
        return []
    rows = [
        Row([name, *map(_cell, both.itertuples())], task.name)
        for task in view.tasks
        for name, both in task.rows_of(fits).groupby("algorithm", sort=False)
    ]
    caption = (
        "Least-squares slopes of log mean suboptimality against log size, with 95% bootstrap intervals over seeds. "
        "A slope of -1/2 is the usual statistical rate, and 0 means that more data does not help."
    )
    return [Table("slopes", caption, ["Algorithm", "True", "Truncated"], rows, "lrr", fits)]


def _cell(fit: pd.Series) -> str:
    if isnan(fit.slope):
        return fit.slope_note
    return f"{signed(fit.slope)} [{fit.slope_note or f'{signed(fit.slope_low)}, {signed(fit.slope_high)}'}]"
