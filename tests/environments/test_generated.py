import numpy as np
import pytest

from offsupport.environments import generated
from offsupport.environments.mdp import from_arrays
from offsupport.study.environments import Gymnasium


def test_garnet_successors_are_distinct_and_evenly_spread():
    mdp = generated.garnet(10, 500, 4, 3, 0.9, np.random.default_rng(0))
    successors = np.sort(mdp.next_state.reshape(-1, 4))
    assert (np.diff(successors) > 0).all()
    assert np.bincount(mdp.next_state) == pytest.approx(2000, rel=0.07)
    assert np.bincount(mdp.pair, mdp.probability) == pytest.approx(1)
    assert mdp.features.shape == (10, 3)


@pytest.mark.parametrize("seed", range(3))
def test_random_goal_is_the_hardest_state_to_reach(seed):
    mdp = generated.random_goal(12, 2, 3, 0.95, np.random.default_rng(seed))
    (goal,) = np.unique(mdp.pair[mdp.reward == 1] // 2)
    assert (mdp.ended == (mdp.reward == 1)).all()
    # Draw the same dynamics again, and solve for each goal by policy iteration.
    successors, probability = generated._successors(22, 11, 3, np.random.default_rng(seed))
    values = []
    for candidate in range(11):
        transitions, rewards = np.zeros((24, 12)), np.zeros((12, 2))
        np.put_along_axis(transitions[:22], successors, probability, axis=1)
        transitions = transitions.reshape(12, 2, 12)
        transitions[candidate], rewards[candidate] = np.eye(12)[11], 1
        values.append(
            from_arrays(transitions, rewards, np.eye(12)[0], 0.95, np.arange(12) == 11).model.optimal_value[0]
        )
    assert goal == np.argmin(np.where(np.array(values) > 1e-12, values, np.inf))
    assert mdp.model.optimal_value[0] == pytest.approx(values[goal])


def test_a_drawn_frozen_lake_follows_the_seed():
    lake = Gymnasium(kind="gymnasium", id="FrozenLake-v1", options={"map_name": None})
    first, again, other = (lake.build(np.random.default_rng(seed)).next_state for seed in (0, 0, 1))
    assert lake.random
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
