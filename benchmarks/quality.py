"""Does training solve its problem? Prints the two tables of docs/benchmarks.md, in percent."""

import argparse
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from benchmarks import problems
from offsupport.algorithms import coral, method, wmrl
from offsupport.algorithms.base import Fit
from offsupport.datasets.sample import Sample
from offsupport.training.program import Program
from offsupport.training.stack import Stack

SIZE = 50_000
UNCAPPED = {
    "WMRL": (wmrl, {}),
    "CORAL, model-based": (coral, {"variant": "model-based"}),
    "CORAL, model-free": (coral, {"variant": "model-free"}),
}


def shortfall(sample: Sample, fit: Fit, is_coral: bool) -> float:
    """The policy's shortfall in the empirical truncated model, over cloning's. NaN where cloning is optimal."""
    model = sample.model
    best = model.optimal_actions / model.optimal_actions.sum(axis=1, keepdims=True).clip(min=1)
    dead_end = ~model.support.any(axis=1)
    if is_coral and model.chain(best).reachable(sample.start > 0)[dead_end].any():
        # At valid weights, CORAL's own objective is the return when the sink is worse by half the penalty's weight.
        strength = np.average(np.abs(model.reward), weights=sample.count) or np.ptp(sample.reward_range)
        model = replace(model, lowest_reward=model.lowest_reward - (1 - model.discount) * coral.BOX * strength)
    optimum = sample.start @ model.optimal_value
    distance = optimum - sample.start @ model.value(sample.behavior)
    if distance < 1e-12:
        return np.nan
    return 1.0 if fit.policy is None else (optimum - sample.start @ model.value(fit.policy)) / distance


def uncapped(batch: Sequence[Sample], name: str, functions: str) -> np.ndarray:
    module, settings = UNCAPPED[name]
    fits = module.fit(batch, module.Settings(cap="none", functions=functions, **settings))
    return np.array([shortfall(sample, fit, module is coral) for sample, fit in zip(batch, fits, strict=True)])


def capped(batch: Sequence[Sample], name: str) -> np.ndarray:
    """The trained objective's distance from the exact solver's, over the behaviour policy's."""
    module, data = method(name), Stack(batch, torch.device("cpu"))
    program = Program.of(data, module.game(module.Settings()), "auto")
    baseline = program.objective(data, program.behavior_flow).flatten().numpy()
    trained, exact = (
        np.array([fit.objective for fit in module.fit(batch, module.Settings(solver=solver))])
        for solver in ("gradient", "exact")
    )
    return (exact - trained) / np.where(exact - baseline > 1e-12, exact - baseline, np.nan)


def _row(label: str, shares: list[np.ndarray]) -> None:
    cells = [
        f"{100 * np.nanmean(share):.3f} ({100 * np.nanmax(share):.3f})"
        + (f", {np.isnan(share).sum()} left out" if np.isnan(share).any() else "")
        for share in shares
    ]
    print("|", " | ".join([label, *cells]), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    seeds = parser.parse_args().seeds
    torch.set_num_threads(1)
    batches = [problems.samples(name, SIZE, seeds) for name in problems.NAMES]
    print("| Mean (worst) |", " | ".join(problems.NAMES), "|")
    for name in ("wmrl", "mis", "pro-rl"):
        _row(f"{name}, capped", [capped(batch, name) for batch in batches])
    for functions in ("tabular", "mlp"):
        for name in UNCAPPED:
            _row(f"{name}, {functions}", [uncapped(batch, name, functions) for batch in batches])


if __name__ == "__main__":
    main()
