"""From a game and a batch of samples to policies, by the solver that the settings name."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from offsupport.algorithms.base import Fit, MinimaxSettings
from offsupport.datasets.sample import Sample
from offsupport.planning.model import normalised
from offsupport.training import exact, look_ahead, tables
from offsupport.training.game import Game, Outputs
from offsupport.training.program import Program, Solution
from offsupport.training.stack import Stack, default_device

TABLE_STEPS = 50_000
NETWORK_STEPS = 3_000
DUST = 1e-6  # a flow below this share of its pair's mass is a solver's rounding, not a choice
# How much of the tables' gain over cloning a network may miss. Only one-hot features are sure to express all of it.
MISSED_WITH_ONE_HOT = 0.1
MISSED_WITH_FEATURES = 0.95


def play(game: Game, batch: Sequence[Sample], settings: MinimaxSettings) -> list[Fit]:
    data = Stack(batch, torch.device("cpu") if settings.solver == "exact" else default_device())
    program = Program.of(data, game, settings.cap)
    if settings.functions != "tabular":
        return _play_networks(data, game, program, settings)
    if settings.solver == "exact":
        solution = exact.solve(data, program)
        converged = solution.converged(settings.tolerance)
    else:
        solution, converged = tables.train(data, game, program, settings.tolerance, settings.steps or TABLE_STEPS)
    weight = _weight(data, program, solution)
    columns = solution.objective, (solution.bound - solution.objective).clamp(min=0), solution.steps, converged
    return [
        Fit(policy, "ok" if done else "unconverged", table, objective, gap, steps)
        if policy is not None and np.isfinite(gap)
        else Fit(None, "failed", steps=steps)
        for policy, table, (objective, gap, steps, done) in zip(
            _policies(data, game, weight, {}), data.tables(weight), torch.cat(columns, dim=1).tolist(), strict=True
        )
    ]


def _play_networks(data: Stack, game: Game, program: Program, settings: MinimaxSettings) -> list[Fit]:
    """A network class's own optimum cannot be known, so convergence is judged against tables on the same data."""
    steps = settings.steps or NETWORK_STEPS
    hidden = settings.hidden if settings.functions == "mlp" else ()
    weight, outputs = look_ahead.train(data, game, program, hidden, steps, settings.learning_rate)
    solution, _ = tables.train(data, game, program, 10 * settings.tolerance, TABLE_STEPS)
    yardsticks = data.tables(solution.flow)
    fits = []
    for sample, policy, table, yardstick, start in zip(
        data.samples,
        _policies(data, game, weight, outputs),
        data.tables(weight),
        yardsticks,
        program.cost.cpu().numpy(),
        strict=True,
    ):
        if policy is None:
            fits.append(Fit(None, "failed", steps=steps))
            continue
        trained, tabular, cloned = (
            start @ sample.unit_value(sample.model.value(candidate))
            for candidate in (policy, normalised(yardstick, sample.behavior), sample.behavior)
        )
        missed = MISSED_WITH_ONE_HOT if sample.features is None else MISSED_WITH_FEATURES
        done = trained >= tabular - missed * abs(tabular - cloned) - 1e-9
        fits.append(Fit(policy, "ok" if done else "unconverged", table, steps=steps))
    return fits


def _weight(data: Stack, program: Program, solution: Solution) -> Tensor:
    return data.per_mass(solution.flow.masked_fill(solution.flow < DUST * data.mass.minimum(program.capacity), 0))


def _policies(data: Stack, game: Game, weight: Tensor, outputs: Outputs) -> list[np.ndarray | None]:
    """Each run's policy, or None where training left anything that is not a number."""
    mass = game.policy(data, weight, outputs)
    sound = torch.stack([part.isfinite().all(1) for part in (mass, weight, *outputs.values())]).all(0).tolist()
    return [
        normalised(table, sample.behavior) if finite else None
        for sample, table, finite in zip(data.samples, data.tables(mass), sound, strict=True)
    ]
