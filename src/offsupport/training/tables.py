"""Training with a table for every function."""

from dataclasses import replace

import torch
from torch import Tensor

from offsupport.training import primal_dual
from offsupport.training.game import Coupling, Game, Outputs
from offsupport.training.program import Program, Solution, gradient
from offsupport.training.stack import Stack

ROUNDS = 20
SMOOTHING = 1e-5
LOOSER = 10  # a gain after linearising again holds the errors of two solves and of a best reply


def train(data: Stack, game: Game, program: Program, tolerance: float, max_steps: int) -> tuple[Solution, Tensor]:
    """Return the solution, and which runs converged."""
    if game.coupling and game.coupling.respond:
        return _train_coupled(data, program, game.coupling, tolerance, max_steps)
    solution = _from_behavior(data, program, tolerance, max_steps)
    return solution, solution.converged(tolerance)


def _from_behavior(data: Stack, program: Program, tolerance: float, max_steps: int) -> Solution:
    start = Solution.at(data, program, program.behavior_value, program.behavior_flow)
    return primal_dual.solve(data, program, start, tolerance, max_steps)


def _train_coupled(
    data: Stack, program: Program, coupling: Coupling, tolerance: float, max_steps: int
) -> tuple[Solution, Tensor]:
    """Frank-Wolfe steps: solve the problem with the coupling replaced by its tangent, and move towards that solution.

    The gap returned is the tangent problem's. The coupling need not be concave, so it speaks of a stationary point.
    """
    tangent, outputs = _tangent(data, program, coupling, program.behavior_flow, {})
    # At the behaviour's flow the tangent cannot see the price of dropping flow, so the first solve charges it in full.
    charged = replace(tangent, lowest=tangent.lowest - coupling.price(data) * (data.state_mass > 0))
    target = _from_behavior(data, charged, tolerance, max_steps)
    baseline = tangent.objective(data, program.behavior_flow)
    best = replace(target, objective=torch.full_like(baseline, -torch.inf), baseline=baseline)
    stride = torch.ones_like(best.steps)

    runs = torch.arange(len(data), device=data.device)
    result, converged = best.select(runs), torch.zeros_like(stride, dtype=torch.bool)
    for _ in range(ROUNDS):
        flow = best.flow.lerp(target.flow, stride)
        tangent, outputs = _tangent(data, program, coupling, flow, outputs)
        trial = Solution.at(data, tangent, target.value, flow)
        trial = replace(trial, baseline=best.baseline, steps=target.steps, curve=target.curve)
        gain, slope = trial.objective - best.objective, best.bound - best.objective
        accepted = gain >= 0
        # A rejected run is not solved again. It moves to the top of the parabola through what it has seen.
        stride = (slope * stride**2 / (2 * (slope * stride - gain))).maximum(stride / 20).where(~accepted, 1.0)
        trial.bound = trial.bound.where(accepted, trial.objective)
        solved = primal_dual.solve(data, tangent, trial, tolerance, max_steps)
        best = replace(trial, bound=solved.bound, steps=solved.steps, curve=solved.curve).where(accepted, best)
        target = solved.where(accepted, target)

        promised = (best.bound - best.objective) * stride
        done = (promised <= best.slack(LOOSER * tolerance)) & target.converged(LOOSER * tolerance)
        result.assign(runs, best)
        converged[runs] = done
        keep = (~done & ~best.diverged() & (target.steps < max_steps)).flatten().nonzero().flatten()
        if not len(keep):
            break
        runs, stride, outputs = runs[keep], stride[keep], {name: output[keep] for name, output in outputs.items()}
        data, program, best, target = data.select(keep), program.select(keep), best.select(keep), target.select(keep)
    return result, converged


def _tangent(
    data: Stack, program: Program, coupling: Coupling, flow: Tensor, previous: Outputs
) -> tuple[Program, Outputs]:
    # A trace of the behaviour's flow defines the policy, and so the tangent, in states that the flow avoids.
    flow = flow.lerp(program.behavior_flow, SMOOTHING)
    weight = data.per_mass(flow)
    assert coupling.respond is not None
    outputs = coupling.respond(data, weight, previous)
    slope = data.per_mass(gradient(lambda w: coupling.term(data, w, outputs), weight))
    offset = coupling.term(data, weight, outputs) - (slope * flow).sum(1, keepdim=True)
    return replace(program, payoff=program.payoff + slope, constant=program.constant + offset), outputs
