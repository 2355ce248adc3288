"""The project as a newcomer gets it."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def test_make_names_what_is_missing_before_it_downloads_anything(tmp_path):
    for name in ("Makefile", "constraints.txt", "pyproject.toml"):
        shutil.copy(ROOT / name, tmp_path)
    for name in ("scripts", "engine_cpp"):
        shutil.copytree(ROOT / name, tmp_path / name)
    command = ["make", "train", "PYTHON=no-such-python", "CXX=no-such-compiler"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode != 0
    assert "apt install python3" in done.stderr and "apt install g++" in done.stderr
    assert not (tmp_path / ".venv").exists()


@pytest.mark.slow
@pytest.mark.timeout(1200)
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_trains_outside_the_checkout(tmp_path, source):
    """The git URL installs the last commit, not the working tree."""
    requirement = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        subprocess.run([sys.executable, "-m", "build", "--outdir", tmp_path, ROOT], check=True)
        (requirement,) = tmp_path.glob("*.whl")
    venv = tmp_path / "venv"
    subprocess.run([sys.executable, "-m", "venv", venv], check=True)
    subprocess.run([venv / "bin/pip", "install", "--no-deps", requirement], check=True)
    # The dependencies are borrowed. A plain path loads no editable install from there.
    (packages,) = venv.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))

    def run(*command):
        env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        return subprocess.check_output(command, cwd=tmp_path, env=env, text=True)

    assert str(packages) in run(venv / "bin/python", "-c", "import volley; print(volley.__file__)")
    flags = ["--device", "cpu", "--dispatchers", "1", "--minutes", "0.4", "--json"]
    status = json.loads(run(venv / "bin/volley", "train", "amazons6", *flags))
    assert status["games"] > 0 and status["train_steps"] > 0
    run(venv / "bin/volley", "export", "runs/amazons6", "--format", "botzone", "--out", "bot.cpp")
    assert "int main(" in (tmp_path / "bot.cpp").read_text()
