import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch

from benchmarks import problems, quality
from offsupport.algorithms import method, wmrl
from offsupport.functions.networks import Network


@pytest.mark.parametrize("name", quality.UNCAPPED)
@pytest.mark.parametrize("environment", ["FrozenLake 8x8", "Slippery Cliff"])
def test_mlps_solve_their_problem(environment, name):
    assert np.nanmean(quality.uncapped(problems.samples(environment, quality.SIZE, 2), name, "mlp")) <= 0.05


@pytest.mark.parametrize("name", ["wmrl", "coral", "mis", "pro-rl"])
def test_linear_functions_of_complete_features_reach_the_tables(name):
    module, (sample,) = method(name), problems.samples("Garnet", 5000, 1)
    rotated = replace(sample, features=np.linalg.qr(np.random.default_rng(0).standard_normal((50, 50)))[0])
    (linear,), (table,) = (module.fit([rotated], module.Settings(functions=kind)) for kind in ("linear", "tabular"))
    values = [sample.start @ sample.model.value(policy) for policy in (linear.policy, table.policy, sample.behavior)]
    assert linear.status == "ok"
    assert abs(values[1] - values[0]) < 0.05 * (values[1] - values[2])


def test_a_network_that_is_cut_short_is_unconverged():
    (fit,) = wmrl.fit(problems.samples("Garnet", 5000, 1), wmrl.Settings(functions="mlp", steps=3))
    assert fit.status == "unconverged"
    assert np.isnan(fit.optimization_gap)


def test_a_network_is_the_same_alone_as_in_a_stack_and_one_hot_is_the_identity():
    stacked = Network(None, 6, (8,), 2, [np.random.default_rng(seed) for seed in (0, 1)])
    alone = Network(torch.eye(6)[None], 6, (8,), 2, [np.random.default_rng(1)])
    assert torch.allclose(stacked()[1], alone()[0])
    assert not torch.allclose(stacked()[0], alone()[0])


def test_training_and_evaluation_need_only_torch_numpy_and_scipy():
    program = """
import sys
sys.modules.update(dict.fromkeys("ray snakemake zarr xarray pandas pydantic gymnasium clarabel yaml".split()))
from benchmarks import problems
from offsupport import algorithms
from offsupport.evaluation import exact
modules = [algorithms.method(name) for name in algorithms.names()]
assert "torch" not in sys.modules
print(algorithms.method("wmrl").fit(problems.samples("Garnet", 500, 1), algorithms.method("wmrl").Settings())[0].status)
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "ok\n"
