import numpy as np
import pytest

from benchmarks import problems
from offsupport.algorithms import method
from offsupport.results.bundle import record_of
from offsupport.results.store import Shelf
from offsupport.training.journal import Paused, time_slice

NETWORK = {"functions": "mlp", "steps": 12}


@pytest.mark.parametrize(("name", "settings"), [("wmrl", {}), ("coral", {}), ("wmrl", NETWORK), ("coral", NETWORK)])
def test_a_fit_that_is_paused_at_every_chance_gives_the_same_bits(tmp_path, name, settings):
    module, batch, shelf = method(name), problems.samples("Garnet", 2000, 4), Shelf(tmp_path)
    settings, fits, pauses = module.Settings(**settings), None, 0
    while fits is None:
        try:
            with time_slice(1e-9, shelf.checkpoint("shard")[0]):
                fits = module.fit(batch, settings)
        except Paused as pause:
            shelf.save_checkpoint("shard", pause.checkpoint, 0.0)
            pauses += 1
    assert pauses > 12
    np.testing.assert_equal(list(map(record_of, fits)), list(map(record_of, module.fit(batch, settings))))
