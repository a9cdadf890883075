"""Each objective against a value worked out by hand."""

import numpy as np
import pytest
import torch
from builders import row, sample_of, stack_of

from offsupport.algorithms import bc, coral, mis, plug_in, pro_rl, wmrl

# Discount 1/2 and rewards in [-1, 1], so reward 0 maps to 1/2 and an ended episode is worth 1.
#   pair (0, 0): mass 1/2, mapped reward 1,   goes to state 1
#   pair (0, 1): mass 1/4, mapped reward 0,   goes to state 0
#   pair (1, 0): mass 1/4, mapped reward 1/2, ends
SAMPLE = sample_of(
    [(0, 0, 1.0, 1, False, 2), (0, 1, -1.0, 0, False, 1), (1, 0, 0.0, 1, True, 1)],
    n_states=2,
    n_actions=2,
    discount=0.5,
    reward_range=(-1.0, 1.0),
)
DATA = stack_of(SAMPLE)
VALUE, WEIGHT = row(1, 2), row(1, 2, 3)
WEIGHTED_TD = 1 / 2 * 1 * 1 + 1 / 4 * 2 * -0.5 + 1 / 4 * 3 * -1


def test_td_error():
    assert DATA.td(VALUE).tolist() == [[1 + 1 - 1, 0 + 0.5 - 1, 0.5 + 0.5 - 2]]


def test_mis():
    assert mis.lagrangian(DATA, VALUE, WEIGHT).item() == 0.5 * 1 + WEIGHTED_TD


def test_pro_rl():
    mean_square = 1 / 2 * 1 + 1 / 4 * 4 + 1 / 4 * 9
    lagrangian = pro_rl.game(pro_rl.Settings(alpha=0.1)).lagrangian
    assert lagrangian(DATA, VALUE, WEIGHT).item() == pytest.approx(0.5 + WEIGHTED_TD - 0.1 * mean_square)


def test_wmrl():
    mean_value, mean_square, mean_next_square = 3 / 4 + 2 / 4, 3 / 4 + 4 / 4, 1 / 2 * 4 + 1 / 4 * 1
    expected = 0.5 * mean_value + WEIGHTED_TD + 0.25 / 2 * (mean_square + 0.5 * mean_next_square)
    assert wmrl.lagrangian(DATA, VALUE, WEIGHT).item() == expected


def test_wmrl_extraction_clips_the_state_weight():
    # The weighted data is (1/2, 1/2, 3/4). The state weights (2, 0.1) are clipped to (2, 1/2).
    loss = wmrl.extraction_loss(DATA, WEIGHT, {"state_weight": row(2, 0.1), "policy": row(0.75, 0.25, 1)})
    assert loss.item() == abs(1 / 2 - 3 / 4 * 2 * 0.75) + abs(1 / 2 - 3 / 4 * 2 * 0.25) + abs(3 / 4 - 1 / 4 * 0.5)


def test_coral():
    # The policy is (1/2, 1/2) in state 0, so u(0, pi) = 0.06 and y = (0.2 + 0.24, -0.08 - 0.03, -0.48).
    critic, y = row(0.2, -0.08, -0.48), np.array([0.44, -0.11, -0.48])
    flow = np.array([1 / 2, 1 / 2, 3 / 4])
    assert coral.model_based(DATA, WEIGHT, {"critic": critic}).item() == pytest.approx(
        0.5 * 0.06 - flow @ (2 * np.sqrt(1 + y) - 2)
    )
    assert coral.model_free(DATA, WEIGHT, {"critic": critic, "embedding": row(-1, -2, -0.5)}).item() == pytest.approx(
        0.5 * 0.06 + flow @ [-0.44 + 0, 0.22 - 0.5, 0.24 - 0.5]
    )


def test_cloning_and_plug_in():
    assert bc.fit([SAMPLE], bc.Settings())[0].policy == pytest.approx(np.array([[2 / 3, 1 / 3], [1, 0]]))
    assert plug_in.fit([SAMPLE], plug_in.Settings())[0].policy.tolist() == [[1, 0], [1, 0]]


def random_population(seed, discount):
    """A 4 x 3 MDP whose counts are exactly its data distribution, and its dense tables."""
    rng = np.random.default_rng(seed)
    transitions, mass = rng.dirichlet(np.ones(4), size=(4, 3)), rng.dirichlet(np.full(12, 5)).reshape(4, 3)
    start = rng.dirichlet(np.full(4, 5))
    rows = [(s, a, 0.0, t, False, mass[s, a] * transitions[s, a, t]) for s, a, t in np.ndindex(4, 3, 4)]
    return stack_of(sample_of(rows, n_states=4, n_actions=3, discount=discount, starts=start)), transitions, mass, start


def exact_penalty(flow, transitions, start, discount):
    """The last term of Eq. 14, the real occupancy, and the critic that attains it."""
    policy = flow / flow.sum(axis=1, keepdims=True)
    system = np.eye(4) - discount * np.einsum("sa,sat->st", policy, transitions)
    occupancy = (1 - discount) * np.linalg.solve(system.T, start)
    x = 2 * flow.sum(axis=1) / occupancy - 2
    reward = x + x**2 / 4
    critic = reward[:, None] + discount * transitions @ np.linalg.solve(system, reward)
    return -occupancy @ (x / 2) ** 2, occupancy[:, None] * policy, critic


@pytest.mark.parametrize("discount", [0.0, 0.5, 0.9])
@pytest.mark.parametrize("seed", range(5))
def test_variational_penalties_equal_the_exact_one_with_a_free_critic(seed, discount):
    data, transitions, mass, start = random_population(seed, discount)
    weight = np.random.default_rng(seed).uniform(0.2, 2, (4, 3))
    exact, _, critic = exact_penalty(weight * mass, transitions, start, discount)
    weight, critic = row(*weight.ravel()), row(*critic.ravel()).requires_grad_()
    _, y = coral.residual(data, coral.policy_of(data, weight), critic)
    embedding = (-(1 + y).rsqrt()).detach().requires_grad_()
    for penalty, players in ((coral.model_based, [critic]), (coral.model_free, [critic, embedding])):
        value = penalty(data, weight, {"critic": critic, "embedding": embedding})
        assert value.item() == pytest.approx(exact, abs=1e-13)
        # Convex in u and concave in z, so a stationary point is the saddle.
        assert max(slope.abs().max() for slope in torch.autograd.grad(value, players)) < 1e-13


@pytest.mark.parametrize("discount", [0.0, 0.5, 0.9])
def test_the_boxed_critic_finds_the_exact_penalty_only_near_valid_weights(discount):
    data, transitions, mass, start = random_population(0, discount)
    _, valid, _ = exact_penalty(mass, transitions, start, discount)

    def penalties(flow):
        weight = row(*(flow / mass).ravel())
        reply = coral.best_reply(data, weight, {}, steps=1000)
        found = [penalty(data, weight, reply).item() for penalty in (coral.model_based, coral.model_free)]
        assert found[0] == pytest.approx(found[1], abs=1e-13)
        return found[0], exact_penalty(flow, transitions, start, discount)[0]

    assert penalties(valid) == pytest.approx((0, 0), abs=1e-12)
    near, exact = penalties(valid * np.array([[1.02], [0.99], [1.01], [0.98]]))
    assert near == pytest.approx(exact, rel=1e-6)
    far, exact = penalties(valid * 3)
    assert exact < far < 0
