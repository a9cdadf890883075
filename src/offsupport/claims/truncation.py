"""WMRL's section 4: the truncated environment is the worst case."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from offsupport.claims.claim import ROUNDING, Claim, proved
from offsupport.claims.populations import INSTANCES, Population, deterministic, random_populations
from offsupport.planning.model import normalised


def claims(rng: np.random.Generator) -> Iterator[Claim]:
    yield theorem_4_1(rng)
    yield corollary_4_1(rng)
    yield corollary_4_2(rng)


def _rival(case: Population, rng: np.random.Generator | None) -> Population:
    """An environment with the same data and one more state, which pays nothing for ever.

    Off the support it is random or, without `rng`, goes straight to that state.
    """
    mass = np.pad(case.mass, ((0, 1), (0, 0)))
    transitions = np.broadcast_to(np.eye(6)[5], (6, 3, 6)).copy()
    rewards = np.zeros((6, 3))
    if rng:
        transitions[:5], rewards[:5] = rng.dirichlet(np.full(6, 0.1), size=(5, 3)), rng.random((5, 3)) ** 4
    covered = case.mass > 0
    transitions[mass > 0], rewards[mass > 0] = (
        np.pad(case.transitions[covered], ((0, 0), (0, 1))),
        case.rewards[covered],
    )
    return Population(transitions, rewards, np.append(case.initial, 0), case.discount, mass)


def theorem_4_1(rng: np.random.Generator) -> Claim:
    margins, misses = [], []
    for case in random_populations(rng):
        policy = rng.dirichlet(np.ones(3), size=6)
        truncated = case.worth(policy[:5], "truncated")
        margins += [_rival(case, rng).worth(policy, "true") - truncated for _ in range(5)]
        misses.append(abs(_rival(case, None).worth(policy, "true") - truncated))
    table = [
        {"check": "least J in a rival environment, less truncated J", "cases": len(margins), "value": min(margins)},
        {"check": "largest distance from the worst rival's J", "cases": len(misses), "value": max(misses)},
    ]
    return Claim(
        "Theorem 4.1",
        "WMRL",
        "No environment with the same data is worse than the truncated one, and one is as bad.",
        f"{sum(margin < -ROUNDING for margin in margins)} of {len(margins)} are worse; "
        f"the worst matches within {max(misses):.0e}.",
        proved(min(margins) >= -ROUNDING and max(misses) <= ROUNDING),
        table,
    )


def _concentrable(rng: np.random.Generator) -> Iterator[tuple[Population, np.ndarray, np.ndarray]]:
    """Cases whose optimal policy is covered, each with a covered policy and an arbitrary one."""
    for case in random_populations(rng, holes=False):
        mass = case.mass * (case.mdp.model.optimal_actions | (rng.random((5, 3)) < 0.5))
        policy = rng.dirichlet(np.ones(3), size=5)
        yield replace(case, mass=mass / mass.sum()), normalised(policy * (mass > 0)), policy


def corollary_4_1(rng: np.random.Generator) -> Claim:
    def loss(case: Population, policy: np.ndarray) -> float:
        return case.worth(policy, "true") - case.worth(policy, "truncated")

    covered, arbitrary = np.array([(loss(case, one), loss(case, other)) for case, one, other in _concentrable(rng)]).T
    # The uncovered action really is as bad as the sink.
    tie = loss(deterministic([[0, 0]], [[1, 0]], 0.9, [[1.0, 0]]), np.array([[0.0, 1]]))
    weakly = np.abs(covered).max() <= ROUNDING and min(arbitrary.min(), tie) >= -ROUNDING
    table = [
        {"policies": "concentrable", "cases": INSTANCES, "least loss": covered.min(), "most loss": covered.max()},
        {"policies": "arbitrary", "cases": INSTANCES, "least loss": arbitrary.min(), "most loss": arbitrary.max()},
        {"policies": "uncovered and worthless", "cases": 1, "least loss": tie, "most loss": tie},
    ]
    return Claim(
        "Corollary 4.1",
        "WMRL",
        "Truncation costs a concentrable policy nothing, and any other policy something.",
        f"Concentrable policies lose at most {np.abs(covered).max():.0e}. An uncovered policy loses {tie:g}.",
        proved(weakly and tie > ROUNDING, weakly),
        table,
    )


def corollary_4_2(rng: np.random.Generator) -> Claim:
    def excess(case: Population, policy: np.ndarray) -> float:
        true, truncated = (case.best(world) - case.worth(policy, world) for world in ("true", "truncated"))
        return truncated - true

    covered, arbitrary = np.array([(excess(case, a), excess(case, b)) for case, a, b in _concentrable(rng)]).T
    return Claim(
        "Corollary 4.2",
        "WMRL",
        "With a covered optimum, truncated suboptimality is at least the true one, and equal for covered policies.",
        f"{(arbitrary < -ROUNDING).sum()} violations in {INSTANCES}; equal within {np.abs(covered).max():.0e}.",
        proved(arbitrary.min() >= -ROUNDING and np.abs(covered).max() <= ROUNDING),
        [
            {"policies": name, "cases": INSTANCES, "least excess": some.min(), "most excess": some.max()}
            for name, some in (("concentrable", covered), ("arbitrary", arbitrary))
        ],
    )
