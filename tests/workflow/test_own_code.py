"""Users' own methods and environments, shards that crash, and the commands that look into the store."""

import os
import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from studies import SMALL, offsupport, results, run, trained, write

from offsupport.cli import PROJECT
from offsupport.results.store import Shelf

DOCUMENTED_METHOD, DOCUMENTED_ENVIRONMENT = re.findall(
    r"```python\n(.*?)```", (PROJECT / "docs/adding-a-method.md").read_text(), re.S
)
FRAGILE = """
import os
from offsupport.algorithms.base import BaseSettings as Settings, Fit

def fit(batch, settings):
    if len(batch) > 1:
        raise MemoryError
    if os.environ.get("BROKEN"):
        raise ZeroDivisionError("no luck")
    return [Fit(sample.behavior) for sample in batch]
"""
STUDY = SMALL | {
    "environments": {"ring": {"kind": "python", "source": "ring.py", "options": {"states": 4}, "discount": 0.5}},
    "algorithms": {
        "centred": {"method": "centred.py", "alpha": 0.001},
        "fragile": {"method": "lab.fragile"},
        "bc": {"method": "bc"},
    },
}


def test_a_study_with_its_own_code_through_a_crash_a_check_and_a_clean(tmp_path):
    (tmp_path / "centred.py").write_text(DOCUMENTED_METHOD)
    (tmp_path / "ring.py").write_text(DOCUMENTED_ENVIRONMENT)
    (tmp_path / "site/lab").mkdir(parents=True)
    (tmp_path / "site/lab/__init__.py").touch()
    (tmp_path / "site/lab/fragile.py").write_text(FRAGILE)
    env = os.environ | {"PYTHONPATH": str(tmp_path / "site")}

    def command(*words, **options):
        return offsupport(tmp_path, words[0], "study.yaml", *words[1:], env=env, **options)

    # A shard that crashes stops no other, and the report is built before the command fails.
    crashed = run(tmp_path, STUDY, env=env | {"BROKEN": "1"}, check=False)
    assert crashed.returncode != 0
    assert "no luck" in (tmp_path / "results/small/report/index.html").read_text()
    assert results(tmp_path)["status"].values[0, 0, 0, :, 0].tolist() == ["ok", "failed", "ok"]
    assert re.search(r"8 runs done, 0 failed, 4 left.*no luck.*time left: about", command("status").output, re.S)

    # It is tried again, and is halved until it fits in memory.
    command("run")
    found = results(tmp_path)
    assert trained(tmp_path) == 4
    assert (found["status"] == "ok").all()
    assert found["optimal_true"].values == pytest.approx(0.5**3 / (1 - 0.5**4))
    np.testing.assert_array_equal(*found["return_true"].sel(algorithm=["fragile", "bc"]).transpose("algorithm", ...))

    fewer = STUDY | {"seeds": 1, "algorithms": {name: STUDY["algorithms"][name] for name in ("centred", "bc")}}
    assert command("verify", "--shards", "3").output.count("identical") == 3
    assert "12 runs done, 0 failed, 6 left" in command("status", "--config", "seeds=3").output
    assert str(tmp_path) not in (tmp_path / "results/small/report/index.html").read_text()
    write(tmp_path, fewer)
    assert "Run it first" in command("clean", "--yes", check=False).output
    command("run")
    (shelf,) = map(Shelf, tmp_path.glob("results/small/runs/*"))
    assert "Remove 8 unused runs" in command("clean", input="n\n", check=False).output
    assert len(shelf.index()) == 12
    command("clean", "--yes")
    assert len(shelf.index()) == 4
    assert "4 runs done, 0 failed, 0 left" in command("status").output

    # A store whose checksums hold, but whose policies are not what the study gives.
    wrong = {key: replace(fit, policy=np.full((4, 2), 0.5)) for key, fit, _ in shelf.fits(shelf.index())}
    for piece in set(shelf.index().values()):
        piece.unlink()
    shelf.add(wrong)
    mismatch = command("verify", check=False)
    assert (mismatch.returncode, "MISMATCH" in mismatch.output) == (1, True)


@pytest.mark.parametrize(
    ("code", "message"),
    [("def fit(:", "cannot load .*mine.py.*SyntaxError"), ("x = 1", "must define fit"), (None, "there is no file")],
)
def test_a_method_that_cannot_work_is_refused_by_name(tmp_path, code, message):
    if code:
        (tmp_path / "mine.py").write_text(code)
    write(tmp_path, SMALL | {"algorithms": {"mine": {"method": "mine.py"}}})
    assert re.search(
        f"algorithms.mine.method: .*{message}", offsupport(tmp_path, "status", "study.yaml", check=False).output
    )


def test_the_workflow_runs_as_a_module_of_another(tmp_path):
    (snakefile,) = re.findall(r"```snakemake\n(.*?)```", (PROJECT / "docs/install.md").read_text(), re.S)
    (tmp_path / "Snakefile").write_text(snakefile)
    write(
        tmp_path,
        SMALL | {"environments": {"lake": SMALL["environments"]["lake"]}, "algorithms": {"bc": {"method": "bc"}}},
    )
    subprocess.run([sys.executable, "-m", "snakemake", "--cores", "2"], cwd=tmp_path, check=True)
    assert (results(tmp_path)["status"] == "ok").all()
