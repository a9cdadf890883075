"""Results made up for the report's tests, whose true answers are known."""

import json

import numpy as np
import pandas as pd
import xarray as xr

from offsupport.naming import slug
from offsupport.results.summary import write_csv, write_zarr
from offsupport.results.variables import DIMENSIONS, FORMAT_VERSION, VARIABLES

NASTY = '_a #1 $x$ 5% & <b> @me \\n "é ü ç"'
MOVES = [[0, -1], [1, 0], [0, 1], [-1, 0]]


def results(algorithms=("wmrl", "bc"), environments=("lake",), datasets=("full",), sizes=(100, 10_000), seeds=10):
    """The k-th algorithm loses (k + 1) / sqrt(size) of the best return, 1, times lognormal noise of 5%.

    The behaviour policy returns 0.5. The d-th dataset hides d / 5 of the pairs, and truncation costs d / 100.
    A label such as `wmrl[cap=2]` is a point of a sweep.
    """
    labels = (environments, datasets, sizes, algorithms, range(seeds))
    shape = tuple(map(len, labels))
    _, dataset, size, algorithm, _ = np.indices(shape)
    loss = (algorithm + 1) / np.sqrt(np.array(sizes)[size]) * np.random.default_rng(0).lognormal(0, 0.05, shape)
    arrays = {name: np.zeros(shape) for name in VARIABLES}
    for world, cost in (("true", 0), ("truncated", dataset / 100)):
        values = {"return": 1 - loss - cost, "optimal": 1, "behavior": 0.5, "suboptimality": loss + cost}
        for name, value in (values | {"episode_return": 2 * values["return"]}).items():
            arrays[f"{name}_{world}"] += value
    arrays |= {"coverage": 1 - dataset / 5, "off_support": dataset / 100, "status": np.full(shape, "ok", dtype=object)}
    coords = {
        name: np.array(values, dtype=int if name in ("size", "seed") else object)
        for name, values in zip(DIMENSIONS, labels, strict=True)
    }
    families = [label.partition("[")[0] for label in algorithms]
    caps = [label.partition("[cap=")[2][:-1] for label in algorithms]
    for name, column in ({"family": families, "method": families} | ({"sweep_cap": caps} if any(caps) else {})).items():
        coords[name] = ("algorithm", np.array(column, dtype=object))
    study = {
        "name": "invented",
        "root_seed": 0,
        "environments": {name: {"kind": "gymnasium", "id": "FrozenLake-v1", "discount": 0.9} for name in environments},
        "datasets": {name: {"behavior": {"kind": "uniform"}, "hide_actions": i / 5} for i, name in enumerate(datasets)},
    }
    settings = {
        label: {"method": family} | ({"cap": cap} if cap else {})
        for label, family, cap in zip(algorithms, families, caps, strict=True)
    }
    attrs = {"format_version": FORMAT_VERSION, "study": json.dumps(study), "algorithms": json.dumps(settings)}
    return xr.Dataset({name: (DIMENSIONS, array) for name, array in arrays.items()}, coords, attrs)


def mark(found, status, **where):
    """Make some runs `failed` or `skipped`."""
    kept = ("optimal", "behavior", "coverage") if status == "failed" else ()
    for name in VARIABLES:
        if not name.startswith(kept):
            found[name].loc[where] = np.nan
    found["status"].loc[where] = status


def store(found, folder):
    write_zarr(found, folder / "summary" / "results.zarr")
    return folder


def add_details(found, folder):
    """Curves, a map and a claim, as a study's summary holds them."""
    summary, size = folder / "summary", int(found["size"][-1])
    runs = found["status"].sel(size=[size]).isel(seed=slice(3)).to_series()
    curves = pd.DataFrame(
        (*run, step, "duality gap", (1 + run[-1] + len(run[-2])) / (1 + step) ** 2)
        for run in runs[runs == "ok"].index
        for step in (0, 10, 100, 1000)
    )
    write_csv(curves.set_axis([*DIMENSIONS, "step", "quantity", "value"], axis=1), summary / "curves.csv")
    rng = np.random.default_rng(0)
    support = rng.random((12, 4)) < 0.7
    grid = {"rows": 3, "columns": 4, "cells": "SFFFFHFFFFFG", "moves": MOVES, "support": support.tolist(), "seed": 0}
    grid |= {name: found[name].values[0] for name in ("environment", "dataset")}
    policies = {label: rng.dirichlet([0.3] * 4, 12).tolist() for label in found["algorithm"].values}
    counts = (support * rng.integers(0, 300, (12, 4))).tolist()
    (summary / "maps.json").write_text(json.dumps([grid | {"size": size, "count": counts, "policies": policies}]))
    claim = {"claim": "=Theorem 1", "paper": "CORAL", "expected": "-1/2", "measured": "-0.49", "verdict": "holds"}
    write_csv(pd.DataFrame([claim]), summary / "claims.csv")
    detail = pd.DataFrame({"size": [1000, 10**7], "mean_loss": [0.0123456, np.nan], "within": [True, False]})
    write_csv(detail, summary / "claims" / f"{slug(claim['claim'])}.csv")
