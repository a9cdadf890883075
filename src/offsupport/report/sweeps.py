"""Swept settings: how much they matter, and what choosing among them is worth with and without the true environment."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from offsupport.naming import slug
from offsupport.report import style
from offsupport.report.content import Plot, Row, Table
from offsupport.report.methods import defaults
from offsupport.report.scores import flat
from offsupport.report.view import Results, Task, View
from offsupport.report.wording import interval
from offsupport.results.comparisons import expected_best, held_out_merit, oracle_choice
from offsupport.results.statistics import TOO_FEW, Estimate, estimate, mean

PREFIX = "sweep_"


@dataclass(frozen=True)
class Sweep:
    """The members of one family that ran in one task."""

    task: Task
    family: str
    values: pd.DataFrame  # each swept setting's text, by member
    returns: np.ndarray  # in the true environment, by member and seed


def swept(view: View) -> pd.DataFrame:
    """The family and the swept settings of each algorithm that belongs to a sweep."""
    names = [str(name) for name in view.results.coords if str(name).startswith(PREFIX)]
    columns = {name.removeprefix(PREFIX): view.results[name].values.ravel() for name in names}
    table = pd.DataFrame(columns, index=view.results["algorithm"].values)
    if names:
        table = table.set_index(pd.Index(view.results["family"].values.ravel()).map(view.report.display), append=True)
    return table[(table != "").any(axis=1)]


def sweeps(view: View) -> list[Sweep]:
    table, found = swept(view), []
    for task in view.tasks if len(table) else ():
        for family, members in table[table.index.isin(task.algorithms, level=0)].groupby(level=1, sort=False):
            values = members.droplevel(1).loc[:, members.nunique() > 1]
            returns = task["return_true"][[task.algorithms.index(name) for name in values.index]]
            if len(values) > 1 and not np.isnan(returns).all():
                found.append(Sweep(task, family, values, returns))
    return found


def selection_table(view: View) -> list[Table]:
    rows, records = [], []
    for sweep in sweeps(view):
        oracle, choices = Estimate(np.nan, note=TOO_FEW), []
        if (seeds := sweep.returns.shape[1]) > 1:
            chosen = oracle_choice(sweep.returns)
            oracle = estimate(sweep.returns[chosen, np.arange(seeds)])
            choices = [
                ", ".join(f"{key}={text}" for key, text in sweep.values.iloc[i].items()) for i in np.unique(chosen)
            ]
        found = {"default": _at_default(view, sweep), "random": estimate(mean(sweep.returns.T)), "oracle": oracle}
        failed = int(np.isnan(sweep.returns).sum())
        label = f"{sweep.family} ({failed:,} failed)" if failed else sweep.family
        rows.append(Row([label, *map(interval, found.values()), "; ".join(choices)], sweep.task.name))
        about = {"family": sweep.family, "failed": failed, "oracle_choice": "; ".join(choices)}
        records.append(sweep.task.place | about | flat(found))
    caption = (
        "Mean true return of each sweep at the largest size, by how its setting is chosen, with 95% intervals. "
        "Offline, a user can keep the default or pick a setting at random. The oracle needs the true environment: it "
        "chooses on the odd seeds and is scored on the even ones, and the reverse. Its interval takes those choices as "
        "given."
    )
    header = ["Sweep", "Offline: default", "Offline: at random", "Oracle", "Oracle's choice"]
    return [Table("selection", caption, header, rows, "lrrrp", pd.DataFrame(records))] if rows else []


def _at_default(view: View, sweep: Sweep) -> Estimate:
    for name, returns in zip(sweep.values.index, sweep.returns, strict=True):
        settings = view.settings[name]
        usual = defaults(settings.get("method", ""))
        if all(key in usual and settings.get(key) == usual[key] for key in sweep.values):
            return estimate(returns)
    return Estimate(np.nan, note="not swept")


def plot_sensitivity(results: Results) -> list[Plot]:
    """True return against each swept setting, at the largest size."""
    view = View.of(results)
    found, plots = sweeps(view), []
    for setting in swept(view):
        table = pd.DataFrame(
            _about(sweep) | {"setting": text} | vars(estimate(mean(sweep.returns[sweep.values[setting] == text].T)))
            for sweep in found
            if setting in sweep.values
            for text in sweep.values[setting].unique()
        )
        caption = (
            f"Sensitivity to {setting}: mean true return at the largest size, averaged over any other swept settings, "
            "with 95% intervals. Reading the best value off this figure is an oracle's choice."
        )
        plots += _plots(view, f"sensitivity-{slug(setting)}", caption, table, "setting", setting)
    return plots


def plot_budget(results: Results) -> list[Plot]:
    """The true return to expect from the best of so many settings, chosen by an oracle on other seeds."""
    view = View.of(results)
    records = []
    for sweep in sweeps(view):
        if sweep.returns.shape[1] < 2:
            continue
        merit = held_out_merit(sweep.returns)
        for budget in np.unique(np.linspace(1, len(sweep.returns), 12).round().astype(int)):
            halves = [expected_best(mean(sweep.returns[:, half::2]), budget, merit[:, half]) for half in (0, 1)]
            records.append(_about(sweep) | {"budget": budget, "value": float(mean(halves))})
    caption = (
        "Oracle: the expected true return of the best of so many settings drawn at random from each sweep, at the "
        "largest size. Each setting tried costs an evaluation in the true environment; it is judged on one half of the "
        "seeds and scored on the other. A budget of 1 is what a user gets offline."
    )
    return _plots(view, "tuning-budget", caption, pd.DataFrame(records), "budget", "settings tried")


def _about(sweep: Sweep) -> dict[str, object]:
    return {"task": sweep.task.name, "size": sweep.task.size, "family": sweep.family}


def _plots(view: View, name: str, caption: str, table: pd.DataFrame, x: str, label: str) -> list[Plot]:
    plots = []
    for page, tasks in style.pages(name, list(table["task"].unique()) if len(table) else [], 12):
        rows = table[table["task"].isin(tasks)]
        plots.append(Plot(page, caption, rows, partial(_draw, view, rows, x, label)))
    return plots


def _draw(view: View, table: pd.DataFrame, x: str, label: str) -> Figure:
    looks = {family: view.looks[name] for name, family in swept(view).index[::-1]}  # that of the first member
    looks = {family: looks[family] for family in table["family"].unique()}
    groups = list(table.reindex(columns=["task", "family", x, "value", "low", "high"]).groupby("task", sort=False))
    figure, panels = style.panels([task for task, _ in groups], 3, 1.75, style.handles(looks, looks))
    for axes, (_, rows) in zip(panels, groups, strict=True):
        if x == "budget":
            places = rows[x]
            axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        else:
            places = _spaced(axes, rows[x])
        style.lines(axes, rows.assign(place=style.dodged(places, rows["family"])), "place", looks, series="family")
        axes.set(xlabel=label, ylabel=style.first_column(axes, "true return"))
        axes.margins(x=0.08, y=0.08)
        style.few_ticks(axes)
    return figure


def _spaced(axes: Axes, values: pd.Series) -> pd.Series:
    """Space a setting's values evenly along the axis: numbers in ascending order, then words in the order given."""
    texts = values.unique().tolist()
    ticks = pd.to_numeric(pd.Series(texts, index=texts), errors="coerce").sort_values(kind="stable").index.tolist()
    crowded = len(ticks) * (max(map(len, ticks)) + 1) > 30
    tilt: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    shown = range(0, len(ticks), 1 + len(ticks) // 11)
    axes.set_xticks(shown, [style.wrapped(ticks[place], 1) for place in shown], **tilt)
    return values.map(ticks.index)
