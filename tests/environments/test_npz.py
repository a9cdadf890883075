import numpy as np
import pytest

from offsupport.environments import npz
from offsupport.errors import InputError

# State 0 pays -1 and stays, or pays 2 and ends. The terminal state's own rows are empty.
GOOD = {
    "transitions": np.array([[[1.0, 0], [0, 1]], [[0, 0], [0, 0]]]),
    "rewards": np.array([[-1.0, 2], [99, 99]]),
    "initial": np.array([1.0, 0]),
    "terminal": np.array([False, True]),
}


def load(tmp_path, arrays):
    np.savez(tmp_path / "mdp.npz", **{name: value for name, value in arrays.items() if value is not None})
    return npz.load(tmp_path / "mdp.npz", 0.5)


@pytest.mark.parametrize(
    "arrays",
    [
        GOOD,
        {name.upper(): value.astype(np.float32) for name, value in GOOD.items()},
        GOOD | {"rewards": GOOD["rewards"][:, :, None].repeat(2, axis=2), "terminal": np.array([0, 1])},
    ],
)
def test_entering_a_terminal_state_ends_the_episode(tmp_path, arrays):
    mdp = load(tmp_path, arrays)
    assert mdp.reward_range == (-1, 2)
    assert mdp.model.optimal_value[0] == pytest.approx(2)
    assert mdp.model.value(mdp.uniform_policy)[0] == pytest.approx(0.5 / 0.75)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"initial": None}, "'initial' is missing"),
        ({"terminal": None, "terminals": GOOD["terminal"]}, "Did you mean 'terminal'"),
        ({"terminal": None}, r"sum of transitions\[1, 0\] is 0"),
        ({"rewards": np.array([[0, np.nan], [0, 0]])}, r"rewards\[0, 1\] is nan"),
        ({"rewards": np.zeros(2)}, r"'rewards' has shape \(2,\)"),
        ({"initial": np.array([0.5, 0.5])}, "that state is terminal"),
        ({"initial": np.array([3, 0])}, "sums to 3"),
        ({"transitions": np.ones((2, 2, 3))}, r"\(states, actions, states\)"),
        ({"features": np.ones((3, 2))}, "'features' has shape"),
        ({"rewards": np.array([{}, {}])}, "numeric arrays"),
    ],
)
def test_errors_name_the_file_the_place_and_the_cause(tmp_path, change, message):
    with pytest.raises(InputError, match=f"mdp.npz.*{message}"):
        load(tmp_path, GOOD | change)
