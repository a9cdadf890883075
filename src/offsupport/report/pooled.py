"""Normalised scores pooled over tasks: their statistics, performance profiles and probabilities of improvement."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations, product

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

from offsupport.report import style
from offsupport.report.content import Plot, Row, Table
from offsupport.report.scores import STATISTIC_NAMES, flat
from offsupport.report.view import Results, Task, View
from offsupport.report.wording import counted, interval, listed
from offsupport.results.comparisons import clipped, probability_of_improvement
from offsupport.results.statistics import STATISTICS, Estimate, difference, estimate, performance_profile
from offsupport.results.variables import WORLDS

SCORE = "The normalised score is 0 for the behaviour policy and 1 for the best policy."
MOST_NUMBERED = 24  # algorithms whose chances fit in the cells of one matrix


@dataclass(frozen=True)
class Pool:
    """The tasks that one set of algorithms all ran in. Pooling over any others would compare unlike things."""

    name: str
    tasks: Sequence[Task]

    @property
    def algorithms(self) -> tuple[str, ...]:
        return self.tasks[0].algorithms

    @property
    def strata(self) -> list[str]:
        """An environment's datasets share its instances and their holes, so they are resampled together."""
        return [task.environment for task in self.tasks]

    def stacked(self, variable: str) -> np.ndarray:
        """By algorithm, task and seed."""
        return np.stack([task[variable] for task in self.tasks], axis=1)

    def scores(self, world: str) -> np.ndarray:
        return np.stack([task.score(world) for task in self.tasks], axis=1)

    def scored(self, world: str) -> np.ndarray:
        """Where the normalised score is defined."""
        return difference(self.stacked(f"optimal_{world}"), self.stacked(f"behavior_{world}")) > 0


def pools(view: View) -> list[Pool]:
    alike: dict[tuple[str, ...], list[Task]] = defaultdict(list)
    for task in view.tasks:
        alike[task.algorithms].append(task)
    if len(alike) == 1 and len(view.tasks) > 1:
        return [Pool(f"all {len(view.tasks)} tasks".replace("all 2 ", "both "), view.tasks)]
    return [Pool(listed([task.name for task in tasks], 3), tasks) for tasks in alike.values()]


def pooled_table(view: View, world: str) -> list[Table]:
    rows, records, undefined = [], [], 0
    for pool in pools(view):
        scored, failures = pool.scored(world), (pool.stacked("status") == "failed").sum((1, 2))
        undefined += int((~scored.any(0)).sum())
        if not scored.any():
            continue
        for name, scores, failed in zip(pool.algorithms, pool.scores(world), failures, strict=True):
            found = {key: clipped(estimate(scores, key, pool.strata), -np.inf, 1) for key in STATISTICS}
            runs = found["mean"].runs
            rows.append(Row([name, *map(interval, found.values()), f"{runs:,}", f"{failed:,}"], pool.name))
            records.append({"tasks": pool.name, "algorithm": name, "runs": runs, "failed": failed} | flat(found))
    caption = (
        f"Normalised score {WORLDS[world]}, pooled over tasks at the largest size, with 95% stratified bootstrap "
        f"intervals. {SCORE}"
    )
    if undefined:
        caption += f" It is undefined for {counted(undefined, 'sample')} whose behaviour policy is already the best."
    table = pd.DataFrame(records)
    if rows and table["mean"].min() < -10:
        caption += " Where the behaviour policy is nearly the best, a small loss gives a score far below 0."
    header = ["Algorithm", *STATISTIC_NAMES, "Runs", "Failed"]
    return [Table(f"scores-{world}", caption, header, rows, "lrrrrr", table)] if rows else []


def plot_profiles(results: Results) -> list[Plot]:
    """The share of runs that reach each normalised score, at the largest size."""
    view = View.of(results)
    caption = (
        "Performance profiles at the largest size: the share of runs that reach each score, so higher is better. "
        f"{SCORE} A failed run reaches no score, and the axis starts no lower than -1."
    )
    scored = [pool for pool in pools(view) if not np.isnan(pool.scores("true")).all()]
    plots = []
    for name, part in style.pages("profiles", scored, 4):
        table = pd.concat([_profiles(pool, world) for pool, world in product(part, WORLDS)])
        plots.append(Plot(name, caption, table, partial(_draw_profiles, view, table)))
    return plots


def _profiles(pool: Pool, world: str) -> pd.DataFrame:
    scores, scored = pool.scores(world), pool.scored(world)
    thresholds = np.linspace(np.clip(np.nanmin(scores, initial=0) - 0.05, -1, 0), 1, 101)
    shares = {
        name: performance_profile(scores[place][scored[place]], thresholds)
        for place, name in enumerate(pool.algorithms)
        if scored[place].any()
    }
    wide = pd.DataFrame(shares, index=pd.Index(thresholds, name="score")).rename_axis(columns="algorithm")
    return wide.unstack().rename("share").reset_index().assign(tasks=pool.name, world=world) if shares else wide[:0]


def _draw_profiles(view: View, table: pd.DataFrame) -> Figure:
    groups = list(table.groupby(["tasks", "world"], sort=False))
    legend = style.handles(view.looks, table["algorithm"])
    height = 2.1 if len(groups) <= 2 else 1.65
    figure, panels = style.panels([f"{tasks}: {world}" for (tasks, world), _ in groups], 2, height, legend)
    for axes, (_, rows) in zip(panels, groups, strict=True):
        for place, (name, line) in enumerate(rows.groupby("algorithm", sort=False)):
            look, spaced = vars(view.looks[name]), (7 * place % 25, 25)  # markers of lines that coincide all show
            sns.lineplot(line, x="score", y="share", estimator=None, markevery=spaced, mew=0.4, ax=axes, **look)
        axes.set(xlabel="normalised score", ylabel=style.first_column(axes, "share of runs"), ylim=(-0.04, 1.04))
    return figure


def _improvements(view: View) -> list[tuple[Pool, pd.DataFrame]]:
    """For each pool with several algorithms, the chance that each beats each other in the true environment."""
    found = []
    for pool in pools(view):
        returns, records = pool.stacked("return_true"), []
        for (i, first), (j, second) in combinations(enumerate(pool.algorithms), 2):
            chance = probability_of_improvement(returns[i], returns[j], pool.strata)
            reverse = Estimate(1 - chance.value, 1 - chance.high, 1 - chance.low, chance.runs, chance.note)
            records += [{"first": first, "second": second} | vars(chance)]
            records += [{"first": second, "second": first} | vars(reverse)]
        if records and not np.isnan(returns).all():
            found.append((pool, pd.DataFrame(records).assign(tasks=pool.name)))
    return found


def plot_improvement(results: Results) -> list[Plot]:
    """The probability that each algorithm beats each other one on the same dataset, at the largest size."""
    found = _improvements(View.of(results))
    caption = (
        "Probability of improvement: the chance, in percent, that the row's algorithm has a higher true return than "
        "the column's on the same dataset, at the largest size. Ties count half, and a failed run loses. A star marks "
        "a 95% interval that excludes 50, without correction for the number of pairs. Where the outcome never varies "
        "there is no interval, and so no star."
    )
    small = all(len(pool.algorithms) <= 6 for pool, _ in found)
    return [
        Plot(name, caption, pd.concat([table for _, table in part]), partial(_draw_improvement, part))
        for name, part in style.pages("improvement", found, 8 if small else 1)
    ]


def _draw_improvement(found: Sequence[tuple[Pool, pd.DataFrame]]) -> Figure:
    most = max(len(pool.algorithms) for pool, _ in found)
    room = 1.2 if len(found) > 1 else 1.9  # inches for a row's name
    names = [[f"{style.wrapped(name, room)} ({i + 1})" for i, name in enumerate(pool.algorithms)] for pool, _ in found]
    lines = max(name.count("\n") + 1 for some in names for name in some)
    longest = max(len(name) for some in names for name in some)
    narrow = len(found) == 1 and most * 0.27 + longest * style.CHARACTER < style.COLUMN
    height = 0.5 + most * max(0.2 if most <= MOST_NUMBERED else 0.13, lines * style.LINE)
    figure, panels = style.panels(
        [pool.name for pool, _ in found], 2, height, {}, style.COLUMN if narrow else style.PAGE
    )
    for axes, (pool, table), labels in zip(panels, found, names, strict=True):
        order, count = list(pool.algorithms), len(labels)
        stars = np.where((table["low"] > 0.5) | (table["high"] < 0.5), "*", "")
        table = table.assign(percent=100 * table["value"], text=table["value"].map("{:.0%}".format).str[:-1] + stars)
        percent, text = (
            table.pivot(index="first", columns="second", values=name).loc[order, order] for name in ("percent", "text")
        )
        sns.heatmap(
            percent, vmin=0, vmax=100, cmap="vlag_r", annot=text if count <= MOST_NUMBERED else False, fmt="",
            annot_kws={"size": 7 if count <= 14 else 6}, cbar=count > MOST_NUMBERED, linewidths=0.5, ax=axes,
            xticklabels=False, yticklabels=False,
        )  # fmt: skip
        stride = 1 + count // 30
        axes.set_xticks(np.arange(0, count, stride) + 0.5, [str(i + 1) for i in range(0, count, stride)])
        axes.set_yticks(np.arange(count) + 0.5, labels)
        axes.set(xlabel="", ylabel="")
        axes.grid(False)
    return figure
