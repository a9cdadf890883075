"""The claims that need no runs."""

import numpy as np
import pytest

from offsupport.algorithms import coral, mis, pro_rl
from offsupport.claims import guarantees, penalties, populations, rates, saddles, truncation

VERDICTS = {
    truncation: {"Theorem 4.1": "holds", "Corollary 4.1": "holds with correction", "Corollary 4.2": "holds"},
    saddles: {
        "Theorem 5.1": "holds",
        "Theorem 5.2": "holds",
        "The constraint v >= 0": "holds",
        "Corollary 5.1, the weight": "holds",
        "Corollary 5.1, the value": "holds with correction",
        "What regularisation rescues": "holds",
    },
    guarantees: {"Lemma 5.3": "holds with correction", "Theorem 6.1": "holds with correction"},
    penalties: {"Figure 1": "holds", "Lemma 13": "holds"},
}


@pytest.mark.parametrize("module", VERDICTS, ids=lambda module: module.__name__)
def test_verdicts(module):
    claims = list(module.claims(np.random.default_rng(1)))
    assert {claim.claim: claim.verdict for claim in claims} == VERDICTS[module]
    assert all(claim.table for claim in claims)


def test_figure_1_by_hand():
    clipped = -1 / 8 + 1 / 256  # f*(x) at x = -(1 - discount) / 4
    right = [0.25, 0.5, 0.5 - 0.05 / 2, 0, 0.5 + clipped / 2, 0.5 - 33 / 128 / 4, 0.375, 0.375, 0.5 - 1e6 / 4]
    left = [0.5, 0.5, 0.5 - 2 * 0.05, *[0.5] * 6]
    assert np.array(list(penalties.figure_1_scores().values())) == pytest.approx(np.array([left, right]).T, abs=1e-8)


def test_the_counterexamples_by_hand():
    rng = np.random.default_rng(0)
    assert "error is 122.5 and the bound 73.5" in guarantees.lemma_5_3(rng).measured
    assert "loses 0.5 and the bound is 0.012" in guarantees.theorem_6_1(rng).measured
    corridor = populations.deterministic([[1], [1]], [[0], [1]], 0.9, [[0.5], [0.5]])
    assert saddles._restricted(corridor, "L", "weight")[0] == pytest.approx([0, 10], abs=1e-4)
    assert saddles._restricted(corridor, "K", "weight")[0] == pytest.approx([8, 10], abs=1e-4)
    assert [row["number"] for row in saddles.rescue().table] == pytest.approx([10 - 0.01 / 0.19, 0, 0.2], abs=1e-6)


def test_without_the_sign_constraint_the_verdicts_change(monkeypatch):
    monkeypatch.setitem(mis.BOUNDS, "nonnegative", mis.BOUNDS["free"])
    assert saddles.sign_constraint(np.random.default_rng(1)).verdict == "not reproduced"
    assert saddles.saddle_point(np.random.default_rng(1), "L").verdict == "fails as printed"


@pytest.mark.parametrize("penalty", ["model_based", "model_free", "exact"])
def test_without_the_penalty_figure_1_is_not_reproduced(monkeypatch, penalty):
    monkeypatch.setattr(coral, penalty, lambda data, weight, outputs: 0 * sum(outputs.values(), weight).sum(1, True))
    assert penalties.figure_1().verdict == "not reproduced"


def test_the_failure_chance_of_proposition_1_against_a_simulation():
    rng = np.random.default_rng(0)
    pulls = rng.binomial(10, 0.2, 10**6)
    assert rates.failure_chance(10) == pytest.approx(np.mean(rng.binomial(pulls, 1 / 3) > pulls / 2), abs=0.0015)
    assert rates.failure_chance(10**8) == pytest.approx(0.18659, abs=1e-5)


def test_theorem_1_alpha_exceeds_1_for_long():
    alpha = lambda size: pro_rl.theorem_1_alpha(size, 2, 1, 4, pro_rl.Settings())  # noqa: E731
    assert alpha(1) == pytest.approx(16 * (3 * 2 + 4) / 2 * np.sqrt(np.log(40)))
    assert alpha(23_608) > 1 > alpha(23_609)
