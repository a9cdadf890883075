"""A whole study, through the command and Snakemake."""

import os
import shutil
import warnings

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from studies import SMALL, offsupport, results, run, stamps, trained

from offsupport.cli import PROJECT
from offsupport.results.variables import DIMENSIONS, VARIABLES

STUDY = SMALL | {
    "datasets": SMALL["datasets"] | {"walks": {"sampling": "episodes", "horizon": 20, "environments": ["lake"]}},
    "algorithms": SMALL["algorithms"] | {"net": {"method": "coral", "functions": "mlp", "sweep": {"steps": [20, 30]}}},
}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    run(folder, STUDY, "--cores", "2")
    return folder


@pytest.fixture
def copy(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "copy")


def test_results_open_bare_and_hold_every_variable(finished):
    with warnings.catch_warnings(action="error"):
        found = results(finished)
    assert found["status"].dims == DIMENSIONS
    assert found["environment"].values.tolist() == list(STUDY["environments"])
    assert (found["status"].sel(environment="Maze $(x) {y}", dataset="walks") == "skipped").all()
    lake = found.sel(environment="lake", algorithm="wmrl")
    assert (lake["status"] == "ok").all()
    assert all(lake[name].notnull().all() for name in VARIABLES)
    assert lake["optimal_true"].values == pytest.approx(0.18047158)
    table = pd.read_csv(finished / "results/small/summary/runs.csv")
    assert table["return_true"].to_numpy() == pytest.approx(found["return_true"].values.ravel(), nan_ok=True)
    assert any((finished / "results/small/report/figures").glob("*.pdf"))


def test_one_core_gives_the_same_arrays_as_two(finished, tmp_path):
    run(tmp_path, STUDY, "--cores", "1")
    xr.testing.assert_identical(results(tmp_path), results(finished))


def test_running_again_does_nothing(finished):
    before = stamps(finished / "results")
    run(finished, STUDY)
    assert stamps(finished / "results") == before


def test_a_new_seed_or_algorithm_trains_only_the_new_runs(finished, copy):
    more = STUDY | {"seeds": 3, "algorithms": {"renamed": {"method": "wmrl"}, "mis": {"method": "mis"}}}
    run(copy, more)
    assert trained(copy) == 3 * 2 * (1 + 3)  # parts x sizes x (one seed of wmrl, and three of mis)
    old, new = results(finished).sel(algorithm="wmrl"), results(copy).sel(algorithm="renamed", seed=[0, 1])
    np.testing.assert_array_equal(old["return_true"], new["return_true"])


def test_editing_a_figure_trains_nothing_and_editing_a_method_trains_only_it(copy, tmp_path):
    source = shutil.copytree(PROJECT / "src", tmp_path / "edited" / "src")
    for name in ("Snakefile", "workflow", "profiles"):
        (shutil.copytree if (PROJECT / name).is_dir() else shutil.copy)(PROJECT / name, source.parent / name)

    def edit_and_run(path):
        with (source / "offsupport" / path).open("a") as file:
            file.write("# edited\n")
        before = stamps(copy / "results/small/logs")
        run(copy, STUDY, env=os.environ | {"PYTHONPATH": str(source)})
        return {path.parent.name for path, _ in stamps(copy / "results/small/logs").items() - before.items()}

    assert edit_and_run("report/figures.py") == {"report", "finish"}
    assert "dataset" not in edit_and_run("algorithms/bc.py")
    assert trained(copy) == 3 * 2 * 2


def test_results_that_were_moved_without_snakemakes_records_are_still_kept_current(copy):
    shutil.rmtree(copy / ".snakemake")
    run(copy, STUDY | {"algorithms": {"bc": {"method": "bc"}}}, "--until", "aggregate")
    assert (results(copy)["algorithm"].values.tolist(), trained(copy)) == (["bc"], 0)


def test_deleted_results_are_made_again(finished, copy):
    shutil.rmtree(copy / "results/small/summary")
    run(copy, STUDY)
    xr.testing.assert_identical(results(copy), results(finished))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"seed": 3}, "study.yaml: seed: unknown key. Did you mean 'seeds'?"),
        ({"environments": {"taxi": {"kind": "gymnasium", "id": "Taxy-v4"}}}, "Did you mean 'Taxi-v4'?"),
    ],
)
def test_a_wrong_study_fails_before_any_work(tmp_path, change, message):
    done = run(tmp_path, SMALL | change, check=False)
    assert done.returncode != 0
    assert message in done.output
    assert "Traceback" not in done.output
    assert not (tmp_path / "results").exists()


def test_init_writes_a_study_and_never_overwrites_one(tmp_path):
    offsupport(tmp_path, "init")
    assert "evaluate" in offsupport(tmp_path, "run", "study.yaml", "--dry-run", "--quiet", "rules").output
    (tmp_path / "study.yaml").write_text("mine")
    assert offsupport(tmp_path, "init", check=False).returncode == 1
    assert (tmp_path / "study.yaml").read_text() == "mine"
