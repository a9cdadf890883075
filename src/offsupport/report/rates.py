"""How fast suboptimality falls as the data grows."""

from functools import lru_cache
from math import isnan

import numpy as np
import pandas as pd

from offsupport.report.content import Row, Table
from offsupport.report.style import signed
from offsupport.report.view import View
from offsupport.results.slopes import fitted_slope
from offsupport.results.statistics import MIN_SEEDS, NO_VARIATION, ROUNDING, TOO_FEW
from offsupport.results.variables import WORLDS

COLUMNS = ["environment", "dataset", "algorithm", "variable", "slope", "slope_low", "slope_high", "slope_note"]


@lru_cache(maxsize=1)
def slopes(view: View) -> pd.DataFrame:
    """The log-log slope of each mean suboptimality, over the seeds that have a score at every size."""
    rows = []
    for key, runs in view.runs.groupby(COLUMNS[:3], sort=False):
        sizes, places = np.unique(runs["size"], return_inverse=True)
        for variable in (f"suboptimality_{world}" for world in WORLDS):
            losses = np.full((len(sizes), runs["seed"].max() + 1), np.nan)
            losses[places, runs["seed"]] = runs[variable]
            rows.append((*key, variable, *_fit(sizes, losses[:, ~np.isnan(losses).any(0)])))
    return pd.DataFrame(rows, columns=COLUMNS)


def _fit(sizes: np.ndarray, losses: np.ndarray) -> tuple[float, float, float, str]:
    if len(sizes) < 2 or not losses.size:
        return np.nan, np.nan, np.nan, "too few sizes" if losses.size else "failed runs"
    slope, low, high = fitted_slope(sizes, losses)
    if isnan(slope):
        return slope, np.nan, np.nan, "reaches 0"
    if losses.shape[1] < MIN_SEEDS:
        return slope, np.nan, np.nan, TOO_FEW
    if isnan(low) or high - low < ROUNDING:
        return slope, np.nan, np.nan, "too many zeros" if isnan(low) else NO_VARIATION
    return slope, low, high, ""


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
