"""WMRL's Lemma 5.3 and Theorem 6.1, on finite classes."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from offsupport.algorithms import wmrl
from offsupport.claims.claim import ROUNDING, Claim, proved
from offsupport.claims.populations import Population, deterministic, random_populations
from offsupport.evaluation.bounds import ClassErrors
from offsupport.training.finite import members


def claims(rng: np.random.Generator) -> Iterator[Claim]:
    yield lemma_5_3(rng)
    yield theorem_6_1(rng)


def _as_printed(case: Population, **classes: Any) -> ClassErrors:
    listed = {name: np.array(candidates, dtype=float) for name, candidates in classes.items()}
    return ClassErrors(case.theory, listed, corrected=False)


def _random_classes(case: Population, rng: np.random.Generator, noise: float) -> ClassErrors:
    """The optimum and four other policies with their weights, all blurred by `noise`. They meet both corrections."""
    theory, blank = case.theory, ClassErrors(case.theory, {})
    others = rng.dirichlet(np.full(3, 0.3), size=(4, 5))
    references = [blank.reference(policy) for policy in (theory.truncated.optimal_actions, *others)]

    def blurred(exact: Any) -> np.ndarray:
        return np.asarray(exact) * np.exp(noise * rng.standard_normal(np.shape(exact)))

    values = [theory.optimal_value, *rng.random((2, 5)) / (1 - case.discount)]
    return _as_printed(
        case,
        value=blurred(values).clip(max=1 / (1 - case.discount)),
        weight=blurred([reference.weight for reference in references]),
        state_weight=blurred([reference.state_weight for reference in references]),
        policy=[reference.policy for reference in references],
        discriminator=blurred([-theory.gaps, -rng.random((5, 3))]),
    )


def _value_error(errors: ClassErrors) -> tuple[float, float]:
    """How far the minimax value of K is from v*, and the lemma's bound on that."""
    data, theory = errors.population, errors.theory
    worst = [
        max(wmrl.lagrangian(data, value, weight).item() for weight in members(data, "weight"))
        for value in members(data, "value")
    ]
    chosen = errors.classes["value"][np.argmin(worst)]
    return float(np.sqrt(theory.both_masses @ (chosen - theory.optimal_value) ** 2)), errors.value_error


def _policy_error(errors: ClassErrors, candidate: int) -> tuple[float, float]:
    """A candidate's suboptimality, and the theorem's bound on it."""
    loss = errors.theory.evaluator(errors.classes["policy"][candidate])["suboptimality_truncated"]
    return loss, errors.bounds(candidate, size=1, delta=0.5)["bound_theorem_6_1"]


def _summary(name: str, pairs: list[tuple[float, float]]) -> dict[str, object]:
    errors, bounds = np.array(pairs).T
    return {
        "classes": name,
        "cases": len(pairs),
        "violations": int((errors > bounds + ROUNDING).sum()),
        "largest error / bound": float((errors / bounds.clip(min=ROUNDING)).max()),
    }


def lemma_5_3(rng: np.random.Generator) -> Claim:
    one_state = deterministic([[0]], [[1]], 0.5, [[1.0]])
    error, bound = _value_error(_as_printed(one_state, value=[[102]], weight=[[[2.5]]], policy=[[[1]]]))
    random = _summary(
        "v <= 1 / (1 - discount)", [_value_error(_random_classes(case, rng, 0.05)) for case in random_populations(rng)]
    )
    return Claim(
        "Lemma 5.3",
        "WMRL",
        "K's minimax value is within the approximation error of v*.",
        f"{random['violations']} violations in {random['cases']} classes of values up to 1 / (1 - discount). "
        f"With a larger value the error is {error:.1f} and the bound {bound:.1f}.",
        proved(not random["violations"] and error <= bound, not random["violations"]),
        [random, _summary("one value of 102", [(error, bound)])],
    )


def theorem_6_1(rng: np.random.Generator) -> Claim:
    table = []
    for name, noise in (("realisable", 0.0), ("blurred", 0.05)):
        drawn = [_random_classes(case, rng, noise) for case in random_populations(rng)]
        table.append(_summary(f"{name}, xi <= 0", [_policy_error(errors, at) for errors in drawn for at in range(5)]))
    violations = sum(row["violations"] for row in table)  # type: ignore[misc]
    # Two absorbing states. A huge state weight meets a discriminator just above 0, and pays for a bad action elsewhere.
    apart = replace(deterministic([[0, 0], [1, 1]], [[1, 0]] * 2, 0.5, np.full((2, 2), 0.25)), initial=np.full(2, 0.5))
    positive = _as_printed(
        apart,
        value=[[2, 2]],
        weight=[[[5, 0], [5, 0]]] * 2,
        state_weight=[[2.5, 2.5], [1000, 0.5]],
        policy=[[[1, 0], [1, 0]], [[1, 0], [0, 1]]],
        discriminator=[[[0.001, -0.999], [0, -1]]],
    )
    loss, bound = _policy_error(positive, int(positive.estimation_errors.argmin()))
    return Claim(
        "Theorem 6.1",
        "WMRL",
        "Every candidate's suboptimality is within its bound.",
        f"{violations} violations with discriminators at most 0. "
        f"With one just above 0, the chosen policy loses {loss:.3g} and the bound is {bound:.3g}.",
        proved(not violations and loss <= bound, not violations),
        [*table, _summary("one xi of 0.001", [(loss, bound)])],
    )
