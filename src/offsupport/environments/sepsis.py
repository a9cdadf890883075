"""ICU-Sepsis (Choudhary, Gupta and Thomas, 2024): an MDP estimated from intensive-care records."""

from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from offsupport.environments.mdp import MDP, from_arrays
from offsupport.planning.model import normalised

N_TERMINAL = 3  # the last states are death, survival and the absorbing state after both


def load(discount: float) -> MDP:
    """Read the package's tables without importing it, since that would load the unmaintained `gym`."""
    spec = find_spec("icu_sepsis")
    assert spec is not None and spec.origin is not None
    assets = Path(spec.origin).parent / "envs" / "assets"
    with np.load(assets / "dynamics.npz") as tables:
        initial = tables["d_0"]
        terminal = np.arange(len(initial)) >= len(initial) - N_TERMINAL
        mdp = from_arrays(tables["tx_mat"], tables["r_mat"], initial, discount, terminal)
        features, clinicians = tables["state_cluster_centers"], tables["expert_policy"]
    admissible = np.zeros(clinicians.shape, dtype=bool)
    # The first line counts each state's admissible actions; then one line per state lists them.
    for state, line in enumerate((assets / "admissible_actions.txt").read_text().splitlines()[1:]):
        admissible[state, [int(action) for action in line.split()]] = True
    return replace(mdp, features=features, logged_policy=normalised(clinicians), admissible=admissible)
