"""Installed into a new environment, away from the checkout. The git URL takes the last commit."""

import os
import subprocess
import sys

import pytest

from support import ROOT


@pytest.mark.install
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_runs_once_installed(source, tmp_path):
    def run(*command):
        environment = os.environ | {"FTMKIT_CACHE": str(tmp_path / "cache")}
        result = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert result.returncode == 0, result.stdout + result.stderr
        return result

    requirement = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        run(sys.executable, "-m", "build", "--outdir", "dist", ROOT)
        [requirement] = tmp_path.glob("dist/*.whl")
    run(sys.executable, "-m", "venv", "venv")
    run("venv/bin/pip", "install", "--no-compile", requirement)
    demo = run("venv/bin/ftmkit", "demo")
    assert "Board virtual" in demo.stderr
    assert "Mean error" in demo.stdout
