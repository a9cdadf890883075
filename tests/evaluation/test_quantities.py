"""The coefficients against an enumeration of policies, and by hand."""

from dataclasses import replace
from itertools import islice, product

import numpy as np
import pytest

from offsupport.algorithms.base import Fit
from offsupport.claims.populations import deterministic, random_populations


@pytest.mark.parametrize("case", list(islice(random_populations(np.random.default_rng(0)), 6)))
def test_truncated_coefficients_against_every_deterministic_policy(case):
    covered, states = case.mass > 0, np.arange(5)
    rows = []
    for actions in product(range(3), repeat=5):
        step = case.transitions[states, actions] * covered[states, actions][:, None]
        inverse = np.linalg.inv(np.eye(5) - case.discount * step)
        value = inverse @ (case.rewards * covered)[states, actions]
        ratios = (1 - case.discount) * (case.initial @ inverse)[covered.any(1)] / case.mass.sum(1)[covered.any(1)]
        rows.append((actions, value, ratios.max()))
    best = np.max([value for _, value, _ in rows], axis=0)
    gaps = best[:, None] - covered * (case.rewards + case.discount * case.transitions @ best)
    theory = replace(case.theory, epsilon=0.1)
    assert theory.utc == pytest.approx(max(ratio for *_, ratio in rows))
    assert theory.sltc == pytest.approx(max(ratio for actions, _, ratio in rows if gaps[states, actions].max() <= 0.1))
    near = [ratio for _, value, ratio in rows if (1 - case.discount) * case.initial @ (best - value) <= 0.1]
    assert max(*near, theory.sltc) - 1e-7 <= theory.wltc <= theory.utc + 1e-7
    strict, loose = replace(theory, epsilon=0.0), replace(theory, epsilon=1.0)
    assert (strict.wltc, loose.wltc) == pytest.approx((strict.sltc, theory.utc), rel=1e-5)


def test_a_choice_of_two_roads_by_hand():
    # From state 0, action 0 leads to a state that pays 1, and action 1 to a rarely logged one that pays 0.
    case = deterministic([[1, 2], [1, 1], [2, 2]], [[0, 0], [1, 1], [0, 0]], 0.5, [[0.2, 0.3], [0.3, 0.15], [0.05, 0]])
    theory = replace(case.theory, asked=["action_gap", "validity"], epsilon=0.25)
    assert theory.concentrability == pytest.approx(0.5 / 0.2)
    assert theory.wltc == pytest.approx(0.25 / 0.05)  # J falls by 0.25 when half the episodes take the second road
    fit = Fit(np.array([[0.0, 1], [1, 0], [1, 0]]), weight=np.array([[0, 0.5 / 0.3], [0, 0], [2, 0]]))
    assert theory.of_fit(fit, regularised=False) == pytest.approx({"action_gap": 0.5 * 1, "validity": 0.5 + 0.1})
    assert replace(case, mass=np.array([[0, 0.5], [0.25, 0], [0.25, 0]])).theory.concentrability == np.inf
