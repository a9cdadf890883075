"""CORAL's Figure 1 and Lemma 13: what the penalty changes, and what it leaves alone."""

from collections.abc import Iterator

import numpy as np
import torch

from offsupport.algorithms import coral, mis, pro_rl
from offsupport.claims.claim import Claim, proved, reproduced
from offsupport.claims.populations import deterministic
from offsupport.planning.model import normalised
from offsupport.training import finite
from offsupport.training.game import Game

ALPHA = 0.05
TABLES = 10_000


def claims(rng: np.random.Generator) -> Iterator[Claim]:
    yield figure_1()
    yield lemma_13(rng)


def figure_1_scores() -> dict[str, list[float]]:
    """From A, action L leads to B, which pays. Action R leads to C, which has no data, and where one action pays.

    The weight w1 goes left and w2 goes right. The paper's weights need a discount of 1/2, and B and C to be absorbing.
    """
    case = deterministic([[1, 2], [1, 1], [2, 2]], [[0, 0], [1, 1], [1, 0]], 0.5, [[0.25, 0.5], [0.25, 0], [0, 0]])
    weights = np.array([[[2, 0], [2, 0], [0, 0]], [[0, 1], [0, 0], [0, 0]]], dtype=float)
    classes = {"weight": weights, "value": [case.mdp.model.optimal_value]}
    policies = [normalised(weight * case.mass) for weight in weights]

    def scored(game: Game, **more: object) -> list[float]:
        return finite.scores(case.stack(**classes, **more), game)[0].tolist()

    def clipped_critic(weight: np.ndarray, policy: np.ndarray) -> np.ndarray:
        """Theorem 4's u*_w: the action values of the rewards f*(x), where x is clipped at (1 - discount) / 4."""
        real, learned = case.theory.occupancy(policy, world="true"), (weight * case.mass).sum(axis=1)
        x = (2 * np.divide(learned, real, out=np.ones(3), where=real > 0) - 2).clip(-0.125, 0.125)
        reward = x + x**2 / 4
        return reward[:, None] + 0.5 * case.transitions @ case.mdp.model.chain(policy).value(reward, 0.5)

    def best_critics(box: float) -> list[torch.Tensor]:
        data = case.stack(**classes)
        replies = [coral.best_reply(data, weight, {}, box=box) for weight in finite.members(data, "weight")]
        return [reply["critic"].view(3, 2) for reply in replies]

    exact, based, free = (
        coral.game(coral.Settings(functions="finite", variant=variant))
        for variant in ("exact", "model-based", "model-free")
    )
    huge = [[0, -5e5], [0, 0], [-1e6, -1e6]]
    return {
        "true J": [case.worth(policy, "true") for policy in policies],
        "unregularised MIS": scored(mis.game(mis.Settings())),
        f"PRO-RL, alpha = {ALPHA}": scored(pro_rl.game(pro_rl.Settings(alpha=ALPHA))),
        "exact penalty (14)": scored(exact),
        "(19), Theorem 4's critics": scored(based, critic=list(map(clipped_critic, weights, policies))),
        "(19), |u| <= 33/128": scored(based, critic=best_critics(33 / 128)),
        "(19), |u| <= 1/2": scored(based),
        "(20), |u| <= 1/2": scored(free),
        "(19), |u| up to 1e6": scored(based, critic=[np.zeros((3, 2)), huge]),
    }


def figure_1() -> Claim:
    scores = figure_1_scores()
    _, unregularised, regularised, *penalised = (left - right for left, right in scores.values())
    return Claim(
        "Figure 1",
        "CORAL",
        "MIS cannot tell the two weights apart, PRO-RL prefers the wrong one, and every form of CORAL the right one.",
        f"The right weight leads by {unregularised:.3g} (MIS), {regularised:.3g} (PRO-RL) "
        f"and at least {np.min(penalised):.3g} (CORAL).",
        reproduced(abs(unregularised) < 1e-12 and regularised < 0 and np.min(penalised) > 1e-6),
        [{"objective": name, "w1": left, "w2": right} for name, (left, right) in scores.items()],
    )


def lemma_13(rng: np.random.Generator) -> Claim:
    """On small whole-number tables, where ties are common."""
    payoff, penalty = rng.integers(4, size=(TABLES, 6, 3)), rng.integers(3, size=(TABLES, 6)) * rng.random((TABLES, 1))
    plain, augmented = payoff.min(axis=2), (payoff - penalty[:, :, None]).min(axis=2)
    wanted = (plain == plain.max(axis=1, keepdims=True)) & (penalty == 0)
    applies = wanted.any(axis=1)
    violations = int((wanted != (augmented == augmented.max(axis=1, keepdims=True))).any(axis=1)[applies].sum())
    return Claim(
        "Lemma 13",
        "CORAL",
        "If some optimum has no penalty, the penalised problem's optima are exactly those.",
        f"{violations} violations in {applies.sum():,} random tables.",
        proved(violations == 0),
        [{"tables": TABLES, "with such an optimum": int(applies.sum()), "violations": violations}],
    )
