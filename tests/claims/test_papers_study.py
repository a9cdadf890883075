"""config/papers.yaml with fewer seeds and sizes, through the real workflow."""

import numpy as np
import pandas as pd
import pytest
from studies import results, run

from offsupport.claims import rates
from offsupport.cli import PROJECT
from offsupport.study.reading import read_yaml

PAPERS = read_yaml(PROJECT / "config/papers.yaml")
UNPENALISED = {
    f"{label}-0": PAPERS["algorithms"][label] | {"penalty": 0} for label in ("algorithm-2", "coral-model-free")
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("papers")
    run(
        folder,
        PAPERS | {"seeds": 250, "sizes": [10**4, 10**6, 10**8], "algorithms": PAPERS["algorithms"] | UNPENALISED},
    )
    return folder


def test_every_claim_is_reproduced(folder):
    claims = pd.read_csv(folder / "results/papers/summary/claims.csv")
    assert list(claims) == ["claim", "paper", "expected", "measured", "verdict"]
    assert set(claims["verdict"]) == {"holds", "holds with correction"}, claims.to_string()
    assert len(list((folder / "results/papers/summary/claims").glob("*.csv"))) == len(claims) == 24


def test_without_the_penalty_the_verdicts_change(folder):
    found = results(folder, "papers").drop_sel(algorithm=["algorithm-2", "coral-model-free"])
    found["algorithm"] = [
        label.removesuffix("-0") if label in UNPENALISED else label for label in found.algorithm.values
    ]
    missed = {claim.claim for claim in rates.claims(found) if claim.verdict == "not reproduced"}
    assert missed == {"Proposition 1", "Theorem 2 (Algorithm 2)", "Theorem 4 (model-free)"}


def test_claims_without_their_runs_are_not_reproduced(folder):
    claims = rates.claims(results(folder, "papers").sel(environment=["leak"]))
    assert {claim.verdict for claim in claims if claim.paper == "CORAL"} == {"not reproduced"}


def test_losses_and_quantities_by_hand(folder):
    found = results(folder, "papers").sel(dataset="given")
    large = found.sel(environment="large-alpha-1/4", algorithm="pro-cb-1/4", seed=0)
    assert large["suboptimality_true"].values == pytest.approx(0.9702 * large["size"].values ** -0.25)
    assert large["concentrability"].values == pytest.approx(50)
    rare = found.sel(environment="rare-arm", algorithm="mis", size=10**4)
    assert np.unique(rare["validity"].round(9)) == pytest.approx([4e-4, 1])
    # The finite class of `leak` is realisable, so Corollary 6.1 is the estimation error alone.
    leak = found.sel(environment="leak", algorithm="wmrl-finite")
    assert leak["bound_corollary_6_2"].values == pytest.approx(leak["bound_corollary_6_3"].values, rel=0.02)
