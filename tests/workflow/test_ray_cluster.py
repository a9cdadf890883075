"""Training on a running Ray of two nodes, whose workers cannot see the study's folder."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import xarray as xr
from namespace import isolated
from studies import COMMAND, SMALL, results, run, write

# Each slice of training leaves a note of where it ran, in a folder that the workers can see.
WATCHED = """
import json, os, pathlib, time
from offsupport.algorithms import wmrl

Settings = wmrl.Settings

def fit(batch, settings):
    import ray
    from offsupport.training.stack import default_device

    note = {
        "node": ray.get_runtime_context().get_node_id(),
        "share": ray.get_runtime_context().get_assigned_resources().get("GPU"),
        "visible": os.environ.get("CUDA_VISIBLE_DEVICES"),
        "device": default_device().type,
        "sees_study": os.path.exists(__file__),
    }
    pathlib.Path(NOTES, f"{time.time_ns()}.json").write_text(json.dumps(note))
    if note["device"] == "cuda":  # these GPUs are only declared
        time.sleep(2)
        os.environ["OFFSUPPORT_DEVICE"] = "cpu"
    return wmrl.fit(batch, settings)
"""
LAKE = SMALL | {"environments": {"lake": SMALL["environments"]["lake"]}}


@contextmanager
def cluster(tmp_path, cpus, gpus):
    """Yield the study's folder, the nodes' process, their description, and the options that run a command there."""
    folder, notes = tmp_path / "study", tmp_path / "notes"
    notes.mkdir()
    folder.mkdir()
    (folder / "watched.py").write_text(f"NOTES = {str(notes)!r}\n{WATCHED}")
    hide = f"mount -t tmpfs none '{folder}'; export RAY_TMPDIR=/tmp"
    script = [sys.executable, Path(__file__).with_name("ray_nodes.py"), str(cpus), str(gpus)]
    with subprocess.Popen(
        [*isolated("nsenter", setup=hide), *script], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as nodes:
        found = json.loads(nodes.stdout.readline())
        enter = [
            "nsenter",
            f"--target={nodes.pid}",
            "--net",
            *(["--user", "--preserve-credentials"] if os.geteuid() else []),
        ]
        yield folder, nodes, found, {"prefix": enter, "env": os.environ | found["environment"]}


def notes(tmp_path):
    return [json.loads(text) for path in sorted(tmp_path.glob("notes/*")) if (text := path.read_text())]


def test_a_node_that_dies_in_mid_training_changes_nothing(tmp_path):
    networks = {"method": "watched.py", "functions": "mlp", "steps": 1500, "sweep": {"cap": [5, 10]}}
    study = LAKE | {"algorithms": {"watched": networks}}
    with cluster(tmp_path, cpus=1, gpus=0) as (folder, nodes, found, options):
        write(folder, study | {"ray": {"address": found["address"], "checkpoint_seconds": 1}})
        command = [*options["prefix"], *COMMAND, "run", "study.yaml", "--until", "aggregate"]
        with subprocess.Popen(command, cwd=folder, env=options["env"]) as driver:
            while sum(note["node"] == found["second"] for note in notes(tmp_path)) < 2:
                assert driver.poll() is None
                time.sleep(0.01)
            print("kill", file=nodes.stdin, flush=True)
        assert driver.returncode == 0
    assert not any(note["sees_study"] for note in notes(tmp_path))
    assert "was lost" in (folder / "results/small/logs/train/1-of-1.log").read_text()
    run(
        tmp_path, study | {"algorithms": {"watched": networks | {"method": "study/watched.py"}}}, "--until", "aggregate"
    )
    xr.testing.assert_identical(results(folder), results(tmp_path))


def test_whole_and_fractional_shards_get_their_gpus(tmp_path):
    with cluster(tmp_path, cpus=4, gpus=2) as (folder, _, found, options):
        for share, caps, expected in ((None, [2, 3], ["0", "1"]), (0.5, [4, 5, 6, 7], ["0", "0", "1", "1"])):
            before = len(notes(tmp_path))
            algorithms = {"watched": {"method": "watched.py", "sweep": {"cap": caps}}}
            ray = {"address": found["address"], "gpus_per_shard": share}
            run(folder, LAKE | {"algorithms": algorithms, "ray": ray}, "--until", "train", **options)
            seen = notes(tmp_path)[before:]
            assert sorted(note["visible"] for note in seen) == expected
            assert {(note["device"], note["share"]) for note in seen} == {("cuda", share or 1)}


def test_a_request_that_cannot_be_met_fails_at_once(tmp_path):
    for ray, message in (
        ({"gpus": 0, "gpus_per_shard": 0.5}, "A shard needs 1 CPU and 0.5 GPU"),
        ({"gpus": 99}, "ray.gpus: the study asks for 99"),
        ({"address": "127.0.0.1:6379"}, "ray.address: nothing answers"),
    ):
        done = run(tmp_path, LAKE | {"ray": ray}, check=False, prefix=isolated(), timeout=120)
        assert (done.returncode, message in done.output) == (1, True), done.output
