import subprocess
import sys
import sysconfig

from offsupport.cli import PROJECT


def test_the_wheel_runs_a_study_in_a_folder_with_spaces_and_accents(tmp_path):
    folder = tmp_path / "mes études"
    programs = folder / "venv" / "bin"

    def run(*command):
        return subprocess.check_output(command, cwd=folder, text=True)

    folder.mkdir()
    run(sys.executable, "-m", "venv", "--without-pip", "venv")
    run(sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "--no-build-isolation", PROJECT)
    run(sys.executable, "-m", "pip", "--python", programs / "python", "install", "--no-deps", *folder.glob("*.whl"))
    # The dependencies are borrowed, but not the checkout: the .pth files of a borrowed folder are not read.
    (next(folder.glob("venv/lib/*/site-packages")) / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    assert str(folder) in run(programs / "python", "-c", "import offsupport; print(offsupport.__file__)")
    run(programs / "offsupport", "init")
    run(programs / "offsupport", "run", "study.yaml", "--config", "seeds=2")
    assert (folder / "results/starter/report/report.pdf").is_file()
    assert "train" in run(programs / "offsupport", "run", "study.yaml", "--profile", "slurm", "--list-rules")
