"""The datasets that the benchmarks share. Garnet needs only NumPy and SciPy."""

import numpy as np

from offsupport.datasets import behavior, coverage
from offsupport.datasets.sample import Sample
from offsupport.datasets.sampling import Source
from offsupport.environments import generated
from offsupport.environments.mdp import MDP
from offsupport.naming import stream

TOY_TEXT = {"FrozenLake 8x8": "FrozenLake8x8-v1", "Taxi": "Taxi-v4", "Slippery Cliff": "CliffWalkingSlippery-v1"}
NAMES = (*TOY_TEXT, "Garnet")


def environment(name: str, rng: np.random.Generator) -> MDP:
    if name == "Garnet":
        return generated.garnet(50, 4, 4, None, 0.95, rng)
    from offsupport.environments import toy_text

    return toy_text.load(TOY_TEXT[name], {}, 0.99)


def samples(name: str, size: int, seeds: int) -> list[Sample]:
    """Independent draws of epsilon-greedy 0.5 behaviour, with 20% of the actions hidden."""
    drawn = []
    for seed in range(seeds):
        rng = np.random.default_rng(stream("benchmark", name, seed))
        mdp = environment(name, rng)
        policy = coverage.hide_actions(mdp, behavior.epsilon_greedy(mdp, 0.5), 0.2, rng)
        source = Source(mdp, policy, hidden=np.zeros(mdp.n_states, dtype=bool))
        drawn.append(Sample(source.sample(size, rng), mdp.discount, mdp.reward_range, seed=seed))
    return drawn
