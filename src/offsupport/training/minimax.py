"""From a game and a batch of samples to policies, by the solver that the settings name."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from offsupport.algorithms.base import Fit, MinimaxSettings
from offsupport.datasets.sample import Sample
from offsupport.planning.model import normalised
from offsupport.training import exact, finite, look_ahead, tables
from offsupport.training.game import Game, Outputs
from offsupport.training.program import CURVE_STEPS, Program, Solution
from offsupport.training.stack import Stack, default_device

TABLE_STEPS = 50_000
NETWORK_STEPS = 3_000
DUST = 1e-6  # a flow below this share of its pair's mass is a solver's rounding, not a choice
# How much of the tables' gain over cloning a network may miss. Only one-hot features are sure to express all of it.
MISSED_WITH_ONE_HOT = 0.1
MISSED_WITH_FEATURES = 0.95


def play(game: Game, batch: Sequence[Sample], settings: MinimaxSettings) -> list[Fit]:
    device = default_device() if settings.uses_gpu else torch.device("cpu")
    is_finite = settings.functions == "finite"
    data = Stack(batch, device, every_pair=is_finite, uniform_fallback=settings.fallback == "uniform")
    if is_finite:
        return _play_finite(data, game, settings)
    program = Program.of(data, game, settings.cap)
    return (_play_tables if settings.functions == "tabular" else _play_networks)(data, game, program, settings)


def _play_tables(data: Stack, game: Game, program: Program, settings: MinimaxSettings) -> list[Fit]:
    if settings.solver == "exact":
        solution = exact.solve(data, program)
        converged = solution.converged(settings.tolerance)
    else:
        solution, converged = tables.train(data, game, program, settings.tolerance, settings.steps or TABLE_STEPS)
    columns = solution.objective, (solution.bound - solution.objective).clamp(min=0), solution.steps, converged
    fits = _fits(data, game, _weight(data, program, solution), {})
    return [
        replace(fit, objective=objective, optimization_gap=gap, **_progress(fit, done, steps, curve))
        if np.isfinite(gap)
        else Fit(None, "failed", steps=steps)
        for fit, (objective, gap, steps, done), curve in zip(
            fits, torch.cat(columns, dim=1).tolist(), solution.curve.tolist(), strict=True
        )
    ]


def _play_networks(data: Stack, game: Game, program: Program, settings: MinimaxSettings) -> list[Fit]:
    """A network class's own optimum cannot be known, so convergence is judged against tables on the same data."""
    steps = settings.steps or NETWORK_STEPS
    hidden = settings.hidden if settings.functions == "mlp" else ()
    weight, outputs, curves = look_ahead.train(data, game, program, hidden, steps, settings.learning_rate)
    solution, _ = tables.train(data, game, program, 10 * settings.tolerance, TABLE_STEPS)
    yardsticks = zip(data.samples, data.tables(solution.flow), program.cost.cpu().numpy(), strict=True)
    return [
        replace(fit, **_progress(fit, _keeps_up(fit, *yardstick), steps, curve))
        for fit, yardstick, curve in zip(_fits(data, game, weight, outputs), yardsticks, curves.tolist(), strict=True)
    ]


def _keeps_up(fit: Fit, sample: Sample, tabular_flow: np.ndarray, start: np.ndarray) -> bool:
    if fit.policy is None:
        return False
    policies = fit.policy, normalised(tabular_flow, sample.behavior), sample.behavior
    trained, tabular, cloned = (start @ sample.unit_value(sample.model.value(policy)) for policy in policies)
    missed = MISSED_WITH_ONE_HOT if sample.features is None else MISSED_WITH_FEATURES
    return trained >= tabular - missed * abs(tabular - cloned) - 1e-9


def _play_finite(data: Stack, game: Game, settings: MinimaxSettings) -> list[Fit]:
    scores = finite.scores(data, game)
    chosen, runs = finite.choose(data, scores, settings.ties), torch.arange(len(data))
    weights, tied = zip(*finite.candidates(data, game), strict=True)
    weight = torch.stack(weights)[chosen, runs]
    outputs: Outputs = {name: torch.stack([own[name] for own in tied])[chosen, runs] for name in tied[0]}
    if game.coupling and any(player.tied for player in game.coupling.players.values()):
        outputs = game.coupling.complete(data, weight, outputs)
    return [
        replace(fit, objective=score, optimization_gap=0.0, candidate=at) if np.isfinite(score) else Fit(None, "failed")
        for fit, score, at in zip(
            _fits(data, game, weight, outputs), scores[runs, chosen].tolist(), chosen.tolist(), strict=True
        )
    ]


def _weight(data: Stack, program: Program, solution: Solution) -> Tensor:
    return data.per_mass(solution.flow.masked_fill(solution.flow < DUST * data.mass.minimum(program.capacity), 0))


def _fits(data: Stack, game: Game, weight: Tensor, outputs: Outputs) -> list[Fit]:
    """Each run's policy and weight. A run has failed where training left anything that is not a number."""
    mass = game.policy(data, weight, outputs)
    sound = torch.stack([part.isfinite().all(1) for part in (mass, weight, *outputs.values())]).all(0).tolist()
    return [
        Fit(normalised(table, None if data.uniform_fallback else sample.behavior), weight=weights)
        if is_sound
        else Fit(None, "failed")
        for sample, table, weights, is_sound in zip(
            data.samples, data.tables(mass), data.tables(weight), sound, strict=True
        )
    ]


def _progress(fit: Fit, converged: bool, steps: float, curve: list[float]) -> dict[str, Any]:
    shown = bisect_left(CURVE_STEPS, steps) + 1
    return {
        "status": "unconverged" if fit.status == "ok" and not converged else fit.status,
        "steps": steps,
        "curve": np.column_stack([np.minimum(CURVE_STEPS, steps), curve])[:shown] if steps else None,
    }
