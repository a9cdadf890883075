import os
from pathlib import Path

import pytest
import xarray as xr
from namespace import isolated
from studies import SMALL, results, run

STUDY = SMALL | {"environments": {"maze": {"kind": "random-goal", "states": 12}}}
# This cluster keeps no accounts, and has two cores.
SITE = [
    *("--slurm-status-command", "squeue", "--slurm-no-account", "--slurm-init-seconds-before-status-checks", "1"),
    *("--seconds-between-status-checks", "1", "--set-scatter", "train=2", "--set-threads", "train=1", "--retries", "0"),
]


@pytest.mark.skipif(os.geteuid() != 0, reason="SLURM's daemons need root")
def test_a_study_through_slurm_equals_the_local_one(tmp_path):
    start = f"bash '{Path(__file__).with_name('slurm_node.sh')}' '{tmp_path}/state'"
    prefix = isolated("slurmctld", "slurmd", "sbatch", "munged", setup=start)
    run(tmp_path / "cluster", STUDY, "--profile", "profiles/slurm", *SITE, prefix=prefix, timeout=500)
    run(tmp_path / "local", STUDY, "--until", "aggregate")
    xr.testing.assert_identical(results(tmp_path / "cluster"), results(tmp_path / "local"))
    assert (tmp_path / "state/jobs.txt").read_text().count("JobState=COMPLETED") >= 6
    logs = [log.read_text() for log in tmp_path.glob("cluster/results/small/logs/train/*-of-2.log")]
    assert ["trained 4 runs" in log for log in logs] == [True, True]
    assert (tmp_path / "cluster/results/small/report/report.pdf").is_file()
