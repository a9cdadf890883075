from dataclasses import replace

import numpy as np
import pytest
from builders import random_mdp
from hypothesis import given
from hypothesis import strategies as st

from offsupport.environments.mdp import from_arrays
from offsupport.evaluation.exact import Evaluator
from offsupport.results.variables import VARIABLES


def corridor(step_reward=-1.0):
    """0 -> 1 -> end under action 0, where the last step pays 3. Action 1 stays."""
    transitions = np.zeros((3, 2, 3))
    transitions[0, 0, 1] = transitions[1, 0, 2] = transitions[0, 1, 0] = transitions[1, 1, 1] = 1
    rewards = np.array([[step_reward, step_reward], [3, step_reward], [0, 0]])
    return from_arrays(transitions, rewards, np.eye(3)[0], 0.5, np.arange(3) == 2)


GO, STAY = np.eye(2)[[0, 0, 0]], np.eye(2)[[1, 1, 1]]
WITHOUT_LAST_STEP = np.array([[True, True], [False, True], [False, False]])


def test_every_variable_by_hand():
    evaluate = Evaluator(replace(corridor(), time_limit=4), STAY, WITHOUT_LAST_STEP)
    scores = evaluate(GO) | evaluate.references
    assert scores == pytest.approx(
        {
            "return_true": -1 + 0.5 * 3,
            "return_truncated": -2,  # -1, and then the sink's -1 for ever
            "optimal_true": 0.5,
            "optimal_truncated": -2,
            "behavior_true": -2,
            "behavior_truncated": -2,
            "suboptimality_true": 0,
            "suboptimality_truncated": 0,
            "episode_return_true": 2,
            "episode_return_truncated": -4,
            "off_support": 0.5,
            "coverage": 0.75,
        }
    )
    assert set(VARIABLES) - set(scores) == {"objective", "optimization_gap", "steps"}
    assert evaluate(STAY)["suboptimality_true"] == pytest.approx(0.5 * 2.5 / 4)


def test_the_end_of_an_episode_is_not_the_sink():
    scores = Evaluator(corridor(), GO, GO > 0)(GO)
    assert (scores["return_truncated"], scores["off_support"]) == pytest.approx((0.5, 0))


def test_an_undiscounted_return_is_nan_only_where_it_is_not_finite():
    costly, free = (Evaluator(corridor(reward), STAY, WITHOUT_LAST_STEP) for reward in (-1.0, 0.0))
    assert np.isnan([costly(STAY)["episode_return_true"], costly(GO)["episode_return_truncated"]]).all()
    assert costly((GO + STAY) / 2)["episode_return_true"] == pytest.approx(-2 - 1 + 3)
    assert (free(STAY)["episode_return_true"], free(GO)["episode_return_truncated"]) == (0, 0)


def test_an_end_too_rare_for_floating_point_counts_as_none():
    policy = STAY + 1e-17 * GO
    assert np.isnan(Evaluator(corridor(), policy, policy > 0)(policy)["episode_return_true"])


@given(st.integers(0, 10**6))
def test_truncation_costs_at_most_the_sink_and_nothing_on_the_support(seed):
    rng, mdp = np.random.default_rng(seed), random_mdp(seed)
    policy, support = rng.dirichlet(np.ones(3), size=5), rng.random((5, 3)) < 0.7
    scores = Evaluator(mdp, policy, support)(policy)
    loss = scores["return_true"] - scores["return_truncated"]
    assert -1e-12 <= loss <= scores["off_support"] * np.ptp(mdp.reward_range) / 0.1 + 1e-12
    covered = Evaluator(mdp, policy, policy > 0)(policy)
    assert covered["return_truncated"] == pytest.approx(covered["return_true"])
