import numpy as np
import pytest
from builders import open_source, random_arrays, random_mdp
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare

from offsupport.datasets import behavior, coverage
from offsupport.datasets.sampling import Source
from offsupport.environments import generated, toy_text
from offsupport.environments.mdp import from_arrays
from offsupport.errors import InputError


def counts(rows):
    table = np.zeros((rows.n_states, rows.n_actions, rows.n_states))
    np.add.at(table, (rows.state, rows.action, rows.next_state), rows.count)
    return table


@pytest.mark.parametrize("horizon", [None, 4])
def test_counts_follow_the_occupancy(horizon):
    rng, size = np.random.default_rng(1), 300_000
    transitions, rewards, initial, terminal = random_arrays(rng)
    policy = rng.dirichlet(np.ones(3), size=5)
    rows = open_source(from_arrays(transitions, rewards, initial, 0.9, terminal), policy, horizon).sample(size, rng)
    step = np.einsum("sa,sat->st", policy, transitions) * ~terminal
    powers = range(horizon or 400)
    occupancy = sum((1 if horizon else 0.9**t) * initial @ np.linalg.matrix_power(step, t) for t in powers)
    expected = (occupancy[:, None] * policy)[:, :, None] * transitions
    if horizon:
        assert counts(rows) == pytest.approx(size * expected, rel=0.02, abs=300)
    else:
        assert chisquare(counts(rows)[:-1].ravel(), size * expected[:-1].ravel() / expected.sum()).pvalue > 0.01
    assert rows.start_count == pytest.approx(size * initial, rel=0.02)
    assert (rows.ended == (rows.next_state == 4)).all()
    assert rows.reward_sum == pytest.approx(rows.count * rewards[rows.state, rows.action])


def test_a_successor_with_two_rewards_is_one_row():
    mdp = toy_text.load("CliffWalkingSlippery-v1", {}, 0.99)
    rows = open_source(mdp).sample(10**9, np.random.default_rng(0))
    # Going down at the start stays there: by falling (-100) one time in three, and else by the wall (-1).
    (at,) = np.flatnonzero((rows.state == 36) & (rows.action == 2))
    assert rows.reward_sum[at] / rows.count[at] == pytest.approx(-34, rel=1e-3)
    assert rows.reward_square_sum[at] / rows.count[at] == pytest.approx(3334, rel=1e-3)
    assert len(rows.count) < 500


@given(st.integers(0, 10**6), st.sampled_from([None, 1, 2, 6]))
def test_the_support_is_what_a_huge_sample_holds(seed, horizon):
    rng, mdp = np.random.default_rng(seed), toy_text.load("FrozenLake-v1", {}, 0.99)
    policy = coverage.hide_actions(mdp, mdp.uniform_policy, 0.3, rng)
    source = Source(mdp, policy, coverage.hide_states(mdp, 0.2, rng), horizon)
    rows = source.sample(100_000 if horizon else 10**10, rng)
    assert (counts(rows).any(axis=2) == source.support).all()
    assert not source.hidden[rows.state].any()
    assert not rows.ended[source.hidden[rows.next_state]].any()  # a timeout, not an end


def test_hiding_takes_its_share_and_spares_what_it_must():
    mdp = toy_text.load("Taxi-v4", {}, 0.99)
    some, more = (coverage.hide_actions(mdp, mdp.uniform_policy, x, np.random.default_rng(0)) == 0 for x in (0.2, 0.8))
    assert (some.sum(), more.sum()) == (480, 1920)
    assert (more >= some).all()
    assert not more.all(axis=1).any()
    hidden = coverage.hide_states(mdp, 0.2, np.random.default_rng(0))
    assert hidden.sum() == 80
    assert (mdp.reachable & (mdp.initial == 0))[hidden].all()
    with pytest.raises(InputError, match="At most 100 of 400"):
        coverage.hide_states(mdp, 0.3, np.random.default_rng(0))


def test_hiding_never_makes_a_greedy_policy_take_other_actions():
    mdp = random_mdp(0)
    greedy = behavior.epsilon_greedy(mdp, 0)
    assert coverage.hide_actions(mdp, greedy, 0.6, np.random.default_rng(0)) == pytest.approx(greedy)


def test_epsilon_greedy_and_softmax_by_hand():
    bandit = from_arrays(np.ones((1, 3, 1)), np.log([[1.0, 4, 4]]), np.ones(1), 0.5)
    assert behavior.epsilon_greedy(bandit, 0.3)[0] == pytest.approx([0.1, 0.45, 0.45])
    assert behavior.softmax(bandit, 2.0)[0] == pytest.approx([0.2, 0.4, 0.4])


@pytest.mark.parametrize("level", [0, 0.5, 0.9, 1])
@pytest.mark.parametrize("name", ["random-goal", "Taxi-v4", "FrozenLake8x8-v1"])
def test_a_behaviour_has_the_optimality_asked_for(name, level):
    rng = np.random.default_rng(0)
    mdp = generated.random_goal(50, 4, 4, 0.95, rng) if name == "random-goal" else toy_text.load(name, {}, 0.99)
    policies = behavior.of_optimality(mdp, level, rng), mdp.uniform_policy
    value, uniform = (mdp.initial @ mdp.model.value(policy) for policy in policies)
    assert level - 0.03 <= (value - uniform) / (mdp.initial @ mdp.model.optimal_value - uniform) <= level + 1e-9
