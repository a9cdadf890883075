"""Running the real workflow from a test."""

import re
import subprocess
import sys

import xarray as xr
import yaml

SMALL = {
    "name": "small",
    "seeds": 2,
    "sizes": [200, 2000],
    "environments": {
        "lake": {"kind": "gymnasium", "id": "FrozenLake-v1", "discount": 0.95},
        "Maze $(x) {y}": {"kind": "random-goal", "states": 12},
    },
    "datasets": {"holes": {"behavior": {"kind": "epsilon-greedy"}, "hide_actions": 0.2}},
    "algorithms": {"wmrl": {"method": "wmrl"}, "bc": {"method": "bc"}},
}
COMMAND = [sys.executable, "-m", "offsupport"]


def write(folder, study):
    folder.mkdir(exist_ok=True)
    (folder / "study.yaml").write_text(yaml.safe_dump(study, sort_keys=False))


def offsupport(folder, *arguments, check=True, prefix=(), **options):
    done = subprocess.run([*prefix, *COMMAND, *arguments], cwd=folder, capture_output=True, text=True, **options)
    done.output = done.stdout + done.stderr
    assert not check or done.returncode == 0, done.output
    return done


def run(folder, study, *flags, **options):
    write(folder, study)
    return offsupport(folder, "run", "study.yaml", *flags, **options)


def results(folder, name="small"):
    return xr.open_zarr(folder / "results" / name / "summary" / "results.zarr").load().drop_attrs()


def trained(folder, name="small"):
    """How many runs the latest training jobs had to train."""
    logs = (folder / "results" / name / "logs" / "train").glob("*.log")
    return sum(int(re.search(r"(\d+) to train", log.read_text())[1]) for log in logs)


def stamps(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}
