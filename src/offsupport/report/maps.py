"""Grid worlds: where the data lies, and what each algorithm does there."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.colors import ListedColormap, LogNorm
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import NullLocator

from offsupport.naming import slug
from offsupport.report import style
from offsupport.report.content import Plot
from offsupport.report.view import Results, View

INSIDE, OUTSIDE, HOLE = "#222222", "#d55e00", "0.45"
FAINTEST = 0.05  # the least probability that gets an arrow
Map = dict[str, Any]


def plot_maps(results: Results, maps: Sequence[Map]) -> list[Plot]:
    """For each grid world in `summary/maps.json`, the policies learned from its dataset with the least support."""
    view = View.of(results)
    plots = []
    for environment, label in view.labels["environment"].items():
        datasets = {label: name for name, label in view.labels["dataset"].items()}
        found = [one for one in maps if one["environment"] == label and one["dataset"] in datasets and one["policies"]]
        if not found:
            continue
        grid = min(found, key=lambda one: np.sum(one["support"]))
        names = [name for name in view.used("algorithm") if view.labels["algorithm"][name] in grid["policies"]]
        dataset = datasets[grid["dataset"]]
        caption = (
            f"The data and the learned policies in {environment}, with dataset {dataset}, {grid['size']:,} "
            f"{view.size_unit(dataset)} and seed {grid['seed']}. Shading counts the transitions from each cell. An "
            f"arrow's length grows with its action's probability, from {FAINTEST:.0%} up. "
            "S is the start and G the goal."
        )
        columns = int(np.clip(32 // grid["columns"], 1, 4))
        height = min(6.0, 5.9 / columns * grid["rows"] / grid["columns"]) + 0.25
        for name, part in style.pages(f"map-{slug(label)}", names, columns * max(1, int(7 / height))):
            policies = {one: np.asarray(grid["policies"][view.labels["algorithm"][one]], dtype=float) for one in part}
            plots.append(Plot(name, caption, _table(grid, policies), partial(_draw, grid, policies, columns, height)))
    return plots


def _table(grid: Map, policies: dict[str, np.ndarray]) -> pd.DataFrame:
    state, action = np.indices(np.shape(grid["count"])).reshape(2, -1)
    pairs = {"row": state // grid["columns"], "column": state % grid["columns"], "action": action}
    pairs |= {name: np.ravel(grid[name]) for name in ("count", "support")}
    return pd.concat(
        pd.DataFrame({"algorithm": name, **pairs, "probability": policy.ravel()}) for name, policy in policies.items()
    )


def _draw(grid: Map, policies: dict[str, np.ndarray], columns: int, height: float) -> Figure:
    arrow: dict[str, Any] = {"marker": ">", "markersize": 3}
    legend = {
        "action in the support": Line2D([], [], color=INSIDE, **arrow),
        "action outside it": Line2D([], [], color=OUTSIDE, **arrow),
        "no data": Patch(facecolor="white", edgecolor="0.7"),
        "hole or cliff": Patch(facecolor=HOLE),
    }
    across = min(columns, len(policies))
    width = style.COLUMN if across == 1 and columns > 1 else style.PAGE
    height = max(height, min(2.6, (width - 0.8) / across * grid["rows"] / grid["columns"]) + 0.25)
    figure, panels = style.panels(list(policies), columns, height, legend, width)
    meshes = [_draw_map(axes, grid, policy) for axes, policy in zip(panels, policies.values(), strict=True)]
    bar = figure.colorbar(meshes[0], ax=panels, label="transitions", shrink=0.8, aspect=30, pad=0.02)
    ticks = [10**power for power in range(int(np.log10(bar.norm.vmax or 1)) + 1)]
    bar.set_ticks(ticks, labels=[style.power(tick) for tick in ticks])
    bar.ax.yaxis.set_minor_locator(NullLocator())
    if bar.solids:
        bar.solids.set_rasterized(False)
    return figure


def _draw_map(axes: Axes, grid: Map, policy: np.ndarray) -> QuadMesh:
    shape = (grid["rows"], grid["columns"])
    cells = np.array(list(grid["cells"])).reshape(shape)
    visits = np.sum(grid["count"], axis=1).reshape(shape)
    shades = ListedColormap(sns.color_palette("blend:#eaf3fb,#5ba3d9", 12))
    scale = LogNorm(1, max(10, visits.max()))
    mesh = axes.pcolormesh(np.ma.masked_equal(visits, 0), cmap=shades, norm=scale, edgecolor="0.85", linewidth=0.3)
    axes.pcolormesh(np.ma.masked_where(cells != "H", np.ones(shape)), cmap=ListedColormap([HOLE]))
    state, action = np.nonzero((policy >= FAINTEST) & np.isin(cells.ravel(), ["S", "F"])[:, None])
    down, right = np.asarray(grid["moves"])[action].T * 0.48 * np.sqrt(policy[state, action])
    colors = np.where(np.asarray(grid["support"], dtype=bool)[state, action], INSIDE, OUTSIDE)
    axes.quiver(
        state % shape[1] + 0.5, state // shape[1] + 0.5, right, down, color=colors.tolist(), angles="xy",
        scale_units="xy", scale=1, units="xy", width=0.055, headwidth=4, headlength=3.8, headaxislength=3.5,
    )  # fmt: skip
    for row, column in zip(*np.nonzero(np.isin(cells, ["S", "G"])), strict=True):
        inset = 0.5 if cells[row, column] == "G" else 0.24  # the start's arrows need its middle
        axes.text(
            column + inset, row + inset + 0.04, cells[row, column], size=6, weight="bold", ha="center", va="center"
        )
    axes.set(xticks=[], yticks=[], xlim=(0, shape[1]), ylim=(shape[0], 0), aspect="equal")
    return mesh
