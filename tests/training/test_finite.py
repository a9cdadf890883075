"""Finite classes, and CORAL's and WMRL's further options."""

from dataclasses import replace

import numpy as np
import pytest
from builders import random_sample, row, sample_of, stack_of
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import problems, quality
from offsupport.algorithms import coral, mis, wmrl


def with_classes(seed):
    """A sample, random classes for every player, and the sample's rows as arrays."""
    rng, sample = np.random.default_rng(seed), random_sample(seed, size=12)
    classes = {
        "weight": rng.uniform(0.1, 3, (4, 5, 3)),
        "value": rng.uniform(0, 10, (3, 5)),
        "state_weight": rng.uniform(0, 1, (4, 5)),
        "policy": rng.dirichlet(np.ones(3), (4, 5)),
        "discriminator": -rng.random((3, 5, 3)),
        "critic": rng.uniform(-0.5, 0.5, (3, 5, 3)),
        "embedding": -rng.uniform(0.5, 2, (2, 5, 3)),
    }
    rows = sample.transitions
    reward = sample.unit_reward(rows.reward_sum / rows.count) + rows.ended * 0.9 * sample.unit_reward(0.0) / 0.1
    steps = rows.state, rows.action, reward, rows.next_state, ~rows.ended, rows.count / 12
    return replace(sample, classes=classes, known_behavior=rng.dirichlet(np.ones(3), 5)), classes, steps


@given(st.integers(0, 10**6))
def test_wmrl_against_eq_20_row_by_row(seed):
    sample, classes, (s, a, r, t, on, mass) = with_classes(seed)

    def loss(f, w, pi, v, xi):
        k = 0.1 * v[s] + f[s, a] * (r + 0.9 * on * v[t] - v[s]) + 0.01 / 2 * (v[s] ** 2 + 0.9 * on * v[t] ** 2)
        return mass @ (-k + f[s, a] * xi[s, a] - np.maximum(0.1, w[s]) * (pi * xi).sum(axis=1)[s])

    tuples = zip(classes["weight"], classes["state_weight"], classes["policy"], strict=True)
    losses = [max(loss(*own, v, xi) for v in classes["value"] for xi in classes["discriminator"]) for own in tuples]
    (fit,) = wmrl.fit([sample], wmrl.Settings(functions="finite"))
    assert (fit.candidate, fit.objective) == (np.argmin(losses), pytest.approx(-min(losses)))
    assert fit.policy == pytest.approx(classes["policy"][fit.candidate])


@given(st.integers(0, 10**6))
def test_model_free_coral_against_eq_21_row_by_row(seed):
    sample, classes, (s, a, r, t, on, mass) = with_classes(seed)

    def objective(w, v, u, z):
        mean_u = (u * w * sample.behavior).sum(axis=1) / (w * sample.behavior).sum(axis=1)
        z, y = z[s, a], u[s, a] - 0.9 * on * mean_u[t]
        return 0.1 * sample.start @ (v + mean_u) + mass @ (
            w[s, a] * (r + 0.9 * on * v[t] - v[s] + y * z + z + 2 + 1 / z)
        )

    scores = [
        min(
            max(objective(w, v, u, z) for z in classes["embedding"])
            for v in classes["value"]
            for u in classes["critic"]
        )
        for w in classes["weight"]
    ]
    (fit,) = coral.fit([sample], coral.Settings(functions="finite", behavior="known"))
    assert (fit.candidate, fit.objective) == (np.argmax(scores), pytest.approx(max(scores)))


def test_ties_go_to_the_first_the_last_or_any():
    equal = {"weight": np.array([[[2.0, 0]], [[0, 2.0]]]), "value": np.array([[0.5]])}
    rows = [(0, 0, 0.5, 0, True, 1), (0, 1, 0.5, 0, True, 1)]
    batch = [sample_of(rows, n_states=1, n_actions=2, discount=0.0, classes=equal, seed=seed) for seed in range(200)]
    shares = [
        np.mean([fit.candidate for fit in mis.fit(batch, mis.Settings(functions="finite", ties=ties))])
        for ties in ("first", "last", "random")
    ]
    assert shares == [0, 1, pytest.approx(0.5, abs=0.1)]


def test_the_exact_penalty_and_separate_data_by_hand():
    # In the sample, state 0 always goes on to state 1. In the separate one it stays, and starts are in state 1.
    shape = {"n_states": 2, "n_actions": 1, "discount": 0.5}
    separate = sample_of([(0, 0, 0.0, 0, False, 1)], starts=[0, 1], **shape).transitions
    sample = sample_of([(0, 0, 0.0, 1, False, 1), (1, 0, 0.0, 1, False, 1)], separate=separate, **shape)

    def occupancy(**uses):
        return stack_of(sample.using_separate(**uses)).occupancy(row(1, 1))[0].tolist()

    assert occupancy(starts=False, model=False) == [0.5, 0.5]
    assert occupancy(starts=False, model=True) == [1, 0]
    assert occupancy(starts=True, model=False) == [0, 1]
    data = stack_of(sample.using_separate(starts=False, model=False))
    assert coral.exact(data, row(2, 0.5), {}).item() == pytest.approx(-(0.5 * 1**2 + 0.5 * 0.5**2))


@pytest.mark.parametrize("functions", ["tabular", "linear"])
def test_coral_with_the_exact_penalty_finds_the_optimum(functions):
    (sample,) = problems.samples("Garnet", 5000, 1)
    (fit,) = coral.fit([sample], coral.Settings(variant="exact", cap="none", functions=functions))
    assert fit.status == "ok"
    assert quality.shortfall(sample, fit, is_coral=False) < 0.02


def test_wmrl_trains_against_a_learned_discriminator():
    batch = problems.samples("Garnet", 5000, 3)
    fits = wmrl.fit(batch, wmrl.Settings(functions="mlp", discriminator="learned", cap="none"))
    assert max(quality.shortfall(*pair, is_coral=False) for pair in zip(batch, fits, strict=True)) < 0.1
