"""The claims about samples, judged from the runs of config/papers.yaml under its labels."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np
import xarray as xr
from scipy import stats

from offsupport.claims.claim import ROUNDING, Claim, Verdict, proved, reproduced
from offsupport.results.slopes import fitted_slope

TOLERANCE = 0.05  # on a slope
SLOWER = -0.4  # a slope's whole interval lies above this where it is visibly slower than -1/2
Finding = tuple[str, Verdict, list[dict[str, Any]]]


class MissingRunsError(LookupError):
    pass


@dataclass(frozen=True)
class Runs:
    results: xr.Dataset

    @property
    def sizes(self) -> np.ndarray:
        return self.results["size"].to_numpy()

    def __call__(self, environment: str, algorithm: str, variable: str = "suboptimality_true") -> np.ndarray:
        """A (sizes, seeds) array. A verdict never rests on the runs that happened to succeed."""
        try:
            values = self.results[variable].sel(environment=environment, dataset="given", algorithm=algorithm)
        except KeyError:
            values = None
        if values is None or values.isnull().any():
            raise MissingRunsError(f"The study lacks {variable} for runs of '{algorithm}' in '{environment}'.")
        return values.to_numpy()

    def slope(self, environment: str, algorithm: str, variable: str = "suboptimality_true") -> dict[str, Any]:
        losses = self(environment, algorithm, variable)
        slope, low, high = fitted_slope(self.sizes, losses)
        place = {"environment": environment, "algorithm": algorithm}
        return place | {"slope": slope, "low": low, "high": high, "last mean loss": losses[-1].mean()}


def claims(results: xr.Dataset) -> Iterator[Claim]:
    root = "Suboptimality falls as N^-1/2, within 0.05 in the exponent, where cloning's does not."
    listed: list[tuple[str, Literal["WMRL", "CORAL"], str, Callable[[Runs], Finding]]] = [
        ("Corollaries 6.1 to 6.3", "WMRL", "Each run's suboptimality is within every bound.", _bounds),
        ("The rate without concentrability", "WMRL", root, _without_concentrability),
        ("Proposition 1", "CORAL", "MIS fails at the same rate for every N, and Algorithm 2 does not.", _rare_arm),
        ("Proposition 2", "CORAL", root, partial(_rate, "four-arms", ["valid-mis"], ["mis"])),
        ("Proposition 3, large alpha", "CORAL", "PRO-CB's loss falls only as alpha does.", _large_alpha),
        ("Proposition 3, small alpha", "CORAL", "PRO-CB is visibly slower than N^-1/2.", _small_alpha),
        ("Theorem 1 (PRO-MAB)", "CORAL", root, partial(_rate, "four-arms", ["pro-mab"], ["mis"])),
        ("Theorem 2 (Algorithm 2)", "CORAL", root, partial(_rate, "four-arms", ["algorithm-2"], ["mis", "lcb"])),
        ("Theorem 3 (Algorithm 3)", "CORAL", root, partial(_rate, "two-contexts", ["algorithm-3"], ["pro-cb-1/2"])),
        ("Theorem 4 (model-based)", "CORAL", root, partial(_rate, "fork", ["coral-model-based"], ["mis"])),
        ("Theorem 4 (model-free)", "CORAL", root, partial(_rate, "fork", ["coral-model-free"], ["mis"])),
    ]
    for name, paper, expected, judge in listed:
        try:
            yield Claim(name, paper, expected, *judge(Runs(results)))
        except MissingRunsError as error:
            yield Claim(name, paper, expected, str(error), "not reproduced", [])


def _told(rows: list[dict[str, Any]]) -> str:
    def slope(row: dict[str, Any]) -> str:
        if np.isnan(row["low"]):
            return "too few runs with a loss to fit a slope"
        return "{slope:.3f} ({low:.3f} to {high:.3f})".format(**row)

    return "; ".join(f"{row['algorithm']}: {slope(row)}" for row in rows) + "."


def _rate(
    environment: str, algorithms: list[str], others: list[str], runs: Runs, variable: str = "suboptimality_true"
) -> Finding:
    """A coin flip has slope -1/2 where every gap is N^-1/2, so a family counts only if cloning fails on it."""
    claimed, cloning, rest = (
        [runs.slope(environment, label, variable) for label in labels] for labels in (algorithms, ["bc"], others)
    )
    seen = all(abs(row["slope"] + 0.5) <= TOLERANCE for row in claimed) and cloning[0]["slope"] > SLOWER
    seen &= not np.isnan([row["low"] for row in claimed]).any()
    return _told(claimed + cloning), reproduced(seen), claimed + cloning + rest


def _without_concentrability(runs: Runs) -> Finding:
    told, verdict, table = _rate("leak", ["wmrl", "wmrl-finite"], [], runs, "suboptimality_truncated")
    least = runs("leak", "wmrl", "concentrability").min()
    return f"{told} Concentrability: {least:g}.", verdict if np.isinf(least) else "not reproduced", table


def _bounds(runs: Runs) -> Finding:
    loss = runs("leak", "wmrl-finite", "suboptimality_truncated")
    names = {"theorem_6_1": "Theorem 6.1", **{f"corollary_6_{n}": f"Corollary 6.{n}" for n in (1, 2, 3)}}
    bounds = {name: runs("leak", "wmrl-finite", f"bound_{key}") for key, name in names.items()}
    violations = sum(int((loss > bound + ROUNDING).sum()) for bound in bounds.values())
    table = [
        {"size": size, "mean loss": loss[at].mean(), **{name: bound[at].mean() for name, bound in bounds.items()}}
        for at, size in enumerate(runs.sizes)
    ]
    last = table[-1]
    told = "At N = {size:.0e} the mean loss is {mean loss:.1e} and Corollary 6.3 allows {:.2g}."
    told = told.format(last["Corollary 6.3"], **last)
    return f"{violations} violations in {loss.size:,} runs. {told}", proved(violations == 0), table


def failure_chance(size: int) -> float:
    """In Proposition 1's bandit, the chance that the rare arm shows more ones than zeros."""
    pulls = np.arange(min(size, 100) + 1)
    return float(stats.binom.pmf(pulls, size, 2 / size) @ stats.binom.sf(pulls // 2, pulls, 1 / 3))


def _rare_arm(runs: Runs) -> Finding:
    fails = {label: runs("rare-arm", label) > 0.1 for label in ("mis", "algorithm-2", "valid-mis", "lcb")}
    chances = [failure_chance(size) for size in runs.sizes]
    test = stats.binomtest(int(fails["mis"].sum()), fails["mis"].size, float(np.mean(chances)))
    low, high = test.proportion_ci()
    table = [
        {"size": size, "mis, by enumeration": chance, **{label: failed[at].mean() for label, failed in fails.items()}}
        for at, (size, chance) in enumerate(zip(runs.sizes, chances, strict=True))
    ]
    told = (
        f"MIS fails in {test.statistic:.3f} of runs ({low:.3f} to {high:.3f}; {np.mean(chances):.3f} by enumeration), "
        f"and Algorithm 2 in {fails['algorithm-2'].mean():.3f}."
    )
    return told, reproduced(test.pvalue > 0.003 and fails["algorithm-2"].mean() < 0.01), table


def _against_algorithm_3(
    runs: Runs, cases: list[tuple[str, str]]
) -> tuple[list[dict[str, Any]], bool, list[dict[str, Any]]]:
    """PRO-CB's slopes, whether Algorithm 3 ends with a tenth of its loss or less, and the table of both."""
    regularised = [runs.slope(*case) for case in cases]
    augmented = {environment: runs.slope(environment, "algorithm-3") for environment, _ in cases}
    beaten = all(augmented[row["environment"]]["last mean loss"] <= row["last mean loss"] / 10 for row in regularised)
    return regularised, beaten, [*regularised, *augmented.values()]


def _large_alpha(runs: Runs) -> Finding:
    exponents = {"3/8": -0.375, "1/4": -0.25}
    rows, beaten, table = _against_algorithm_3(runs, [(f"large-alpha-{key}", f"pro-cb-{key}") for key in exponents])
    follows = all(abs(row["slope"] - slope) <= TOLERANCE for row, slope in zip(rows, exponents.values(), strict=True))
    return _told(rows), reproduced(follows and beaten), table


def _small_alpha(runs: Runs) -> Finding:
    cases = [(name, label) for name in ("small-alpha", "two-contexts") for label in ("pro-cb-0", "pro-cb-1/2")]
    rows, beaten, table = _against_algorithm_3(runs, cases)
    return _told(rows[:2]), reproduced(beaten and all(row["high"] > row["low"] > SLOWER for row in rows)), table
