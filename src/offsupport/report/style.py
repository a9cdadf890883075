"""How figures look: sizes, fonts, each algorithm's colour and marker, and the layout of panels."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import ceil, floor, log10
from textwrap import fill
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, NullLocator

from offsupport.report.wording import MINUS, TIMES

Item = TypeVar("Item")

COLUMN, PAGE = 3.25, 6.75  # inches: one column of a two-column paper, and both
CHARACTER, LINE = 0.068, 0.145  # inches that text takes, on the generous side
GREY = "0.4"
RC: Any = {
    **sns.axes_style("whitegrid"),
    **dict.fromkeys(["font.size", "axes.titlesize", "axes.labelsize"], 7.5),
    **dict.fromkeys(["xtick.labelsize", "ytick.labelsize", "legend.fontsize", "legend.title_fontsize"], 7),
    "font.family": "DejaVu Sans",
    "text.parse_math": False,  # a label's dollar signs are dollar signs
    "text.usetex": False,
    "grid.color": "0.92",
    "grid.linewidth": 0.6,
    "axes.linewidth": 0.6,
    "axes.titlepad": 4,
    "axes.titley": 1.0,
    "axes.formatter.useoffset": False,
    "xtick.major.pad": 0,
    "ytick.major.pad": 0,
    "lines.linewidth": 1.0,
    "lines.markersize": 4,
    "legend.frameon": False,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "svg.hashsalt": "offsupport",
}

# Seaborn's colour-blind palette, with black and wine for its yellow and pink, which are faint on white.
_PALETTE = sns.color_palette("colorblind").as_hex()
COLORS = [*_PALETTE[:6], "#222222", _PALETTE[9], "#882255", _PALETTE[7]]
MARKERS = "osD^vPX<>*hpd"  # their number is coprime with the colours', so 130 algorithms all differ
DASHES = ["-", "--", ":", "-."]


@dataclass(frozen=True)
class Look:
    color: str
    marker: str
    linestyle: str

    def handle(self, **changes: Any) -> Line2D:
        return Line2D([], [], **(vars(self) | changes))


def looks(names: Sequence[str]) -> dict[str, Look]:
    return {
        name: Look(COLORS[i % len(COLORS)], MARKERS[i % len(MARKERS)], DASHES[i // len(COLORS) % len(DASHES)])
        for i, name in enumerate(names)
    }


def handles(known: Mapping[str, Look], names: Any, **changes: Any) -> dict[str, Artist]:
    """Legend entries for those of the `known` series that are among `names`."""
    present = set(names)
    return {name: look.handle(**changes) for name, look in known.items() if name in present}


def pages(name: str, items: Sequence[Item], most: int) -> Iterator[tuple[str, Sequence[Item]]]:
    """Share items evenly among figures that hold at most `most`, and name the figures."""
    count = ceil(len(items) / most)
    for page in range(count):
        start, stop = (ceil(len(items) * edge / count) for edge in (page, page + 1))
        yield name if count == 1 else f"{name}-{page + 1}", items[start:stop]


def wrapped(text: str, inches: float) -> str:
    return fill(text, max(8, int(inches / CHARACTER)))


def panels(
    titles: Sequence[str], columns: int, height: float, legend: Mapping[str, Artist], width: float | None = None
) -> tuple[Figure, list[Axes]]:
    """Titled panels of about `height` inches under one legend. The figure grows to make room for long names."""
    columns = min(columns, len(titles))
    columns = ceil(len(titles) / ceil(len(titles) / columns))  # four panels make a square, not a row and one more
    width = width or (COLUMN if columns == 1 else PAGE)
    rows = ceil(len(titles) / columns)
    titles = [wrapped(title, 0.72 * width / columns) for title in titles]
    labels = [wrapped(label, min(width - 0.6, 2.8)) for label in legend]
    across = _legend_columns(labels, width)
    lines = ceil(len(labels) / across) * _lines(labels) + rows * (_lines(titles) - 1)
    figure = Figure(figsize=(width, rows * height + lines * LINE + 0.15), layout="constrained")
    grid = figure.add_gridspec(rows, columns)
    if legend:
        figure.legend(list(legend.values()), labels, loc="outside upper center", ncols=across, columnspacing=1.2)
    return figure, [figure.add_subplot(grid[place], title=title) for place, title in enumerate(titles)]


def _legend_columns(labels: Sequence[str], width: float) -> int:
    """The number of columns that gives a legend the fewest rows within `width`."""
    lengths = np.array([max(map(len, label.split("\n"))) for label in labels])
    for rows in range(1, len(labels)):
        columns = np.array_split(lengths, ceil(len(labels) / rows))
        if sum(0.4 + CHARACTER * column.max() for column in columns) < width:
            return len(columns)
    return 1


def _lines(texts: Sequence[str]) -> int:
    return max((text.count("\n") + 1 for text in texts), default=0)


def lines(axes: Axes, table: pd.DataFrame, x: str, known: Mapping[str, Look], series: str = "algorithm") -> None:
    """Each series' `value` against `x`, with bars from `low` to `high`."""
    for name, rows in table.dropna(subset="value").sort_values(x).groupby(series, sort=False):
        look = known[name]
        sns.lineplot(x=rows[x].to_numpy(), y=rows["value"].to_numpy(), estimator=None, ax=axes, mew=0.4, **vars(look))
        axes.vlines(*(rows[column].to_numpy() for column in (x, "low", "high")), color=look.color, linewidth=0.6)


def dodged(x: pd.Series, series: pd.Series) -> pd.Series:
    """Shift each series a little sideways, so that none hides another."""
    places, names = pd.factorize(series)
    return x + np.ptp(x) * min(0.012, 0.09 / len(names)) * (places - (len(names) - 1) / 2)


def first_column(axes: Axes, label: str) -> str:
    """A label that only the panels on the left need."""
    place = axes.get_subplotspec()
    return label if place and place.is_first_col() else ""


def few_ticks(axes: Axes) -> None:
    axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))


def log_axis(axes: Axes, which: str, values: Any) -> None:
    """Make an axis logarithmic around `values`. If 0 is among them, it gets a place one step below the rest."""
    values = np.asarray(values, dtype=float)
    positive = values[values > 0]
    if not len(positive):
        axes.set(**{f"{which}lim": (-1, 1), f"{which}ticks": [0]})
        return
    low, high = log10(positive.min()), log10(positive.max())
    margin = max(0.07 * (high - low), 0.04)
    stride = max(1, ceil((high - low) / 5))
    ticks = [10.0**power for power in range(floor(high + margin), floor(low) - stride, -stride)]
    limits = (10 ** (low - margin), 10 ** (high + margin))
    if (values == 0).any():
        getattr(axes, f"set_{which}scale")("symlog", linthresh=ticks[-1], linscale=0.9 * stride)
        limits, ticks = (-0.25 * ticks[-1], 10 ** (high + margin + 0.1)), [*ticks, 0]
    else:
        getattr(axes, f"set_{which}scale")("log")
        finer = [step * 10.0**power for power in range(floor(low), ceil(high) + 1) for step in (1, 2, 5)]
        for choice in (ticks, finer, MaxNLocator(4, steps=[1, 2, 5, 10]).tick_values(*limits)):
            ticks = [tick for tick in choice if limits[0] <= tick <= limits[1]]
            if len(ticks) >= 2:
                break
    axis = getattr(axes, f"{which}axis")
    axis.set_ticks(ticks, [power(tick) for tick in ticks])
    axis.set_minor_locator(NullLocator())
    axes.set(**{f"{which}lim": limits})


def power(tick: float) -> str:
    if tick == 0 or 0.01 <= tick < 1000:
        return f"{tick:g}"
    mantissa, exponent = f"{tick:.3e}".split("e")
    raised = str(int(exponent)).translate(str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"))
    return f"10{raised}" if float(mantissa) == 1 else f"{float(mantissa):g}{TIMES}10{raised}"


def signed(value: float) -> str:
    """A slope or a chance in a figure: two decimals, and no minus before a zero."""
    return f"{value:z.2f}".replace("-", MINUS)
