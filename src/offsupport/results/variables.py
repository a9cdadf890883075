"""The dimensions and variables of a study's results."""

FORMAT_VERSION = 1
DIMENSIONS = ("environment", "dataset", "size", "algorithm", "seed")
WORLDS = {"true": "in the true environment", "truncated": "in the environment truncated to the data's support"}
_PER_WORLD = {
    "return": "expected discounted return of the learned policy",
    "optimal": "expected discounted return of the best policy",
    "behavior": "expected discounted return of the logging policy",
    "suboptimality": "J* - J, with rewards mapped to [0, 1] and scaled by 1 - discount,",
    "episode_return": "expected undiscounted return of the learned policy, within the time limit,",
}
VARIABLES = {
    **{f"{name}_{world}": f"{text} {where}" for name, text in _PER_WORLD.items() for world, where in WORLDS.items()},
    "off_support": "E[discount^T], where T is the policy's first step outside the data's support",
    "coverage": "the share of reachable pairs that lies in the data's support",
    "objective": "the method's own objective where training ended",
    "optimization_gap": "how far training ended from its own objective's optimum, at most",
    "steps": "training steps taken",
}
