"""WMRL's section 5: the saddle points of its two Lagrangians, and their collapse."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np
import torch

from offsupport.algorithms import mis, wmrl
from offsupport.claims.claim import ROUNDING, Claim, proved, reproduced
from offsupport.claims.populations import DISCOUNTS, INSTANCES, Population, deterministic, random_populations
from offsupport.planning.model import normalised
from offsupport.training import exact
from offsupport.training.program import Program
from offsupport.training.stack import Stack

EPSILON = 0.01  # how far a class misses the saddle point in Corollary 5.1
SOLVED = 1e-3  # the exact solver finds the value only to about the square root of its gap


def claims(rng: np.random.Generator) -> Iterator[Claim]:
    yield saddle_point(rng, "L")
    yield saddle_point(rng, "K")
    yield sign_constraint(rng)
    yield weight_collapse()
    yield value_collapse(rng)
    yield rescue()


def _problem(case: Population, lagrangian: str) -> tuple[Stack, Program, torch.Tensor, torch.Tensor]:
    """The population's program for L or K, and the value and flow that the theorems name."""
    data, theory = case.stack(), case.theory
    game = mis.game(mis.Settings()) if lagrangian == "L" else wmrl.game(wmrl.Settings())
    policy = normalised(theory.truncated.optimal_actions)
    occupancy = theory.occupancy(policy, None if lagrangian == "L" else theory.regularised_start(policy))
    flow = data.pairs([(occupancy[:, None] * policy)[case.mass > 0]])
    return data, Program.of(data, game, "none"), data.tensor([theory.optimal_value]), flow


def saddle_point(rng: np.random.Generator, lagrangian: str) -> Claim:
    """At a saddle point, the best value against its flow and the best flow against its value give the same number."""
    gaps, distances = np.zeros(INSTANCES), np.zeros(INSTANCES)
    for at, case in enumerate(random_populations(rng)):
        data, program, value, flow = _problem(case, lagrangian)
        gaps[at] = abs(program.bound(data, value) - program.objective(data, flow))
        if lagrangian == "K":
            distances[at] = (
                (exact.solve(data, program).value - value)[0].abs().numpy()[case.theory.both_masses > 0].max()
            )
    unique = f" The solver's value is within {distances.max():.0e} of v*." if lagrangian == "K" else ""
    return Claim(
        "Theorem 5.1" if lagrangian == "L" else "Theorem 5.2",
        "WMRL",
        f"The truncated optimum is a saddle point of {lagrangian}{', with a unique value' if unique else ''}.",
        f"The duality gap there is at most {gaps.max():.0e} in {INSTANCES} MDPs.{unique}",
        proved(gaps.max() <= ROUNDING and distances.max() <= SOLVED),
        [{"discount": discount, "largest gap": gaps[at::3].max()} for at, discount in enumerate(DISCOUNTS)],
    )


def sign_constraint(rng: np.random.Generator) -> Claim:
    leave_or_stay = deterministic([[1, 0], [1, 1]], [[1, 0.05], [0, 0]], 0.9, [[0.5, 0.5], [0, 0]])
    cases, table = [leave_or_stay, *random_populations(rng)], []
    optima = np.array([case.best("truncated") for case in cases])
    for settings in (mis.Settings(solver="exact", cap="none"), mis.Settings(solver="exact", cap="none", sign="free")):
        fits = [mis.fit([case.sample()], settings)[0] for case in cases]
        assert fits[0].policy is not None
        table.append(
            {
                "sign": settings.sign,
                "example's objective": fits[0].objective,
                "example's chance of the best action": fits[0].policy[0, 0],
                "random MDPs valued wrongly": int((abs(optima - [fit.objective for fit in fits])[1:] > 1e-6).sum()),
            }
        )
    (_, value, best, wrong), (_, free_value, free_best, free_wrong) = (row.values() for row in table)
    return Claim(
        "The constraint v >= 0",
        "WMRL",
        f"With it, L's optimum is the worst-case optimum, {optima[0]:g} in the example. Without it, not.",
        f"With it: {value:.3g}, and {wrong} of {INSTANCES} random MDPs wrong. "
        f"Without: {free_value:.3g}, and {free_wrong}.",
        reproduced(wrong == 0 and abs(value - optima[0]) < 1e-6 and best > 0.99 and free_best < 0.01),
        table,
    )


def _restricted(case: Population, lagrangian: str, which: str) -> tuple[np.ndarray, np.ndarray]:
    """The saddle point's value and weight when the `value` must lie above its optimum, or the `weight` below."""
    data, program, value, flow = _problem(case, lagrangian)
    if which == "value":
        program = replace(program, lowest=value + EPSILON, highest=2 * value)
    else:
        program = replace(program, capacity=flow - EPSILON * data.mass)
    solution = exact.solve(data, program)
    return solution.value[0].numpy(), data.per_mass(solution.flow)[0].numpy()


def _one_state() -> Population:
    return deterministic([[0]], [[1]], 0.9, [[1.0]])


def weight_collapse() -> Claim:
    (value,), (weight,) = _restricted(_one_state(), "L", "value")
    return Claim(
        "Corollary 5.1, the weight",
        "WMRL",
        f"If every value exceeds v* by {EPSILON}, L's weight is 0.",
        f"With one state that pays 1: v = {value:.4g} and f = {weight:.0e}, where f* = 1.",
        proved(weight <= 1e-6),
        [{"lagrangian": "L", "value": value, "weight": weight}],
    )


def value_collapse(rng: np.random.Generator) -> Claim:
    corridor = deterministic([[1], [1]], [[0], [1]], 0.9, [[0.5], [0.5]])
    counterexample, _ = _restricted(corridor, "L", "weight")
    collapses: dict[bool, list[bool]] = {True: [], False: []}
    for case in random_populations(rng, n_actions=1, holes=False):
        is_thick = bool((2 * case.theory.state_mass > case.theory.both_masses).all())
        collapses[is_thick].append(_restricted(case, "L", "weight")[0].max() <= SOLVED)
    return Claim(
        "Corollary 5.1, the value",
        "WMRL",
        f"If every weight is {EPSILON} short of f*, L's value is 0.",
        f"In a corridor of two states v = ({counterexample[0]:.1f}, {counterexample[1]:.1f}). It is 0 in "
        f"{sum(collapses[True])} of {len(collapses[True])} MDPs where the data's states outweigh its next states.",
        proved(counterexample.max() <= SOLVED and all(collapses[False]), collapses[True] and all(collapses[True])),
        [{"mu > discount nu": key, "MDPs": len(seen), "collapsed": sum(seen)} for key, seen in collapses.items()],
    )


def rescue() -> Claim:
    (value,), _ = _restricted(_one_state(), "K", "weight")
    _, (weight,) = _restricted(_one_state(), "K", "value")
    two_actions = deterministic([[0, 0]], [[1, 0.5]], 0.9, [[0.5, 0.5]])
    weights = [[pair] for pair in product(np.linspace(0, 1, 21), repeat=2)]
    sample = two_actions.sample(weight=weights, value=[[10 + EPSILON], [11]])
    (joint,) = wmrl.fit([sample], wmrl.Settings(functions="finite", discriminator_bound=1.0))
    assert joint.weight is not None and joint.policy is not None
    return Claim(
        "What regularisation rescues",
        "WMRL",
        "K keeps the value near v* = 10, but its weight still collapses. The clipped extraction loss keeps the weight.",
        f"K: v = {value:.4g} and f = {weight:.0e}. With the extraction loss, f = {joint.weight[0].round(3).tolist()}.",
        reproduced(value > 9.9 and weight <= 1e-6 and joint.weight.max() > 0 and joint.policy[0, 0] > 0.99),
        [
            {"objective": "K", "class that misses": "weights", "result": "value", "number": value},
            {"objective": "K", "class that misses": "values", "result": "weight", "number": weight},
            {"objective": "joint", "class that misses": "values", "result": "weight", "number": joint.weight.max()},
        ],
    )
