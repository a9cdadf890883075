from dataclasses import replace

import numpy as np
import pytest
from builders import row, sample_of, stack_of

from offsupport.algorithms import alm_cb, alm_mab, lcb, method, mis, pro_rl

# Arm 0 was pulled 3 times and paid 1/2. Arm 1 was pulled once and paid 1. The true behaviour is (1/2, 1/2).
BANDIT = sample_of(
    [(0, 0, 0.5, 0, True, 3), (0, 1, 1.0, 0, True, 1)],
    n_states=1,
    n_actions=2,
    discount=0.0,
    known_behavior=np.array([[0.5, 0.5]]),
    classes={"weight": np.array([[[2.0, 1.0]]]), "value": np.array([[0.25]])},
)
PLAIN = 3 / 4 * 2 * 0.5 + 1 / 4 * 1 * 1 - 0.25 * (7 / 4 - 1)  # E[w r - v (w - 1)]
THEOREM_1 = 16 * (3 * 1.25 + 4) / 2 * np.sqrt(np.log(1 / 0.1) / 4)


@pytest.mark.parametrize(
    ("name", "settings", "expected"),
    [
        ("pro-mab", {"alpha": 0.1}, PLAIN - 0.1 * (3 / 4 * 4 + 1 / 4)),
        ("pro-cb", {"alpha": "N^-0.5", "regularizer": "chi-square"}, PLAIN - 0.5 * 3 / 4),
        ("pro-cb", {"alpha": 1.0, "regularizer": "half-chi-square"}, PLAIN - 3 / 8),
        ("pro-mab", {"alpha": "theorem-1"}, PLAIN - THEOREM_1 * 13 / 4),
        ("alm-mab", {}, PLAIN - (7 / 4 - 1) ** 2),
        ("alm-cb", {}, PLAIN - (3 / 2 - 1) ** 2),
    ],
)
def test_objectives_by_hand(name, settings, expected):
    (fit,) = method(name).fit([BANDIT], method(name).Settings(functions="finite", **settings))
    assert fit.objective == pytest.approx(expected)
    assert fit.policy[0] == pytest.approx([2 / 3, 1 / 3])


def test_contextual_objectives_weigh_states_by_the_data():
    data = stack_of(
        sample_of([(0, 0, 1.0, 0, True, 3), (1, 0, 0.0, 1, True, 1)], n_states=2, n_actions=1, discount=0.0)
    )
    assert mis.bandit_lagrangian(data, row(1, 2), row(0, 3)).item() == 3 / 4 * 1 + 1 / 4 * (2 - 3 * 2)
    assert alm_cb.violation(data, row(0, 3)).item() == 3 / 4 * 1 + 1 / 4 * 4
    assert alm_mab.violation(data, row(0, 3)).item() == (3 / 4 - 1) ** 2


@pytest.mark.parametrize("functions", ["tabular", "linear", "mlp"])
@pytest.mark.parametrize("name", ["pro-mab", "pro-cb", "alm-mab", "alm-cb"])
def test_every_class_fills_the_better_arm_up_to_the_cap(name, functions):
    more = {"alpha": 0.001} if issubclass(method(name).Settings, pro_rl.Settings) else {}
    settings = method(name).Settings(functions=functions, cap=2.0, steps=1500, **more)
    (fit,) = method(name).fit([replace(BANDIT, known_behavior=None)], settings)
    assert fit.policy[0] == pytest.approx([0.5, 0.5], abs=0.02)
    assert fit.status == "ok"


def test_the_lower_bound_distrusts_a_rare_arm():
    # With delta = 0.1 the radii are 0.78 and 1.36, so 0.5 - 0.78 beats 1 - 1.36. With 0.9 they are 0.50 and 0.86.
    assert lcb.fit([BANDIT], lcb.Settings(delta=0.1))[0].policy.tolist() == [[1, 0]]
    assert lcb.fit([BANDIT], lcb.Settings(delta=0.9))[0].policy.tolist() == [[0, 1]]


def test_only_valid_weights_are_tried():
    settings = mis.Settings(functions="finite", behavior="known", valid_only=True)
    both = replace(BANDIT, classes=BANDIT.classes | {"weight": np.array([[[2.0, 1.0]], [[2.0, 0.0]]])})
    assert [
        fit.candidate for fit in mis.fit([both], settings) + mis.fit([both], replace(settings, valid_only=False))
    ] == [1, 0]
    assert mis.fit([BANDIT], settings)[0].status == "failed"
