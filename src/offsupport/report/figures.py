"""Suboptimality against data size and against coverage, true beside truncated."""

from pathlib import Path

import pandas as pd
import seaborn as sns
import xarray as xr
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from offsupport.naming import slug
from offsupport.results.summary import run_table
from offsupport.results.variables import WORLDS

MARKERS = "osD^vP*Xh<>"


def save_all(results: xr.Dataset, folder: Path) -> None:
    folder.mkdir(parents=True)
    runs = run_table(results).query("status != 'skipped'")
    algorithms = list(results["algorithm"].values)
    largest = runs[runs["size"] == runs["size"].max()]
    by_dataset = largest.assign(coverage=largest.groupby(["environment", "dataset"])["coverage"].transform("mean"))
    drawn = {f"size-{slug(name)}": (rows, "size") for name, rows in runs.groupby("dataset", sort=False)}
    for name, (rows, x) in (drawn | {"coverage": (by_dataset, "coverage")}).items():
        with sns.axes_style("whitegrid"), sns.plotting_context("paper"):
            figure = _suboptimality(rows, x, algorithms)
            for suffix in ("pdf", "svg"):
                figure.savefig(folder / f"suboptimality-{name}.{suffix}")


def _suboptimality(runs: pd.DataFrame, x: str, algorithms: list[str]) -> Figure:
    colors = dict(zip(algorithms, sns.color_palette("colorblind", len(algorithms)), strict=True))
    markers = {name: MARKERS[position % len(MARKERS)] for position, name in enumerate(algorithms)}
    groups = list(runs.groupby("environment", sort=False))
    figure = Figure(figsize=(6.75, 0.6 + 2 * len(groups)), layout="constrained")
    for row, (name, rows) in zip(figure.subplots(len(groups), 2, squeeze=False), groups, strict=True):
        for axes, world in zip(row, WORLDS, strict=True):
            y = f"suboptimality_{world}"
            sns.lineplot(
                rows, x=x, y=y, hue="algorithm", style="algorithm", palette=colors, markers=markers, dashes=False,
                errorbar="se", legend=False, ax=axes,
            )  # fmt: skip
            axes.set(title=f"{name}, {world}".replace("$", r"\$"), ylabel="suboptimality")
            axes.set_xscale("log" if x == "size" else "linear")
    handles = [Line2D([], [], color=colors[name], marker=markers[name]) for name in algorithms]
    figure.legend(handles, [name.replace("$", r"\$") for name in algorithms], loc="outside upper center", ncols=4)
    return figure
