"""Installed into a new environment, away from the checkout. The git URL takes the last commit."""

import os
import subprocess
import sys

import pytest

from support import ROOT, images


@pytest.mark.install
@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_the_demo_and_flash_run_once_installed(origin, tmp_path, new_board, mock_bootloader):
    def run(*command):
        environment = os.environ | {"FTMKIT_CACHE": str(tmp_path / "cache")}
        result = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert result.returncode == 0, result.stdout + result.stderr
        return result

    requirement = f"git+{ROOT.as_uri()}"
    if origin == "wheel":
        run(sys.executable, "-m", "build", "--outdir", "dist", ROOT)
        [requirement] = tmp_path.glob("dist/*.whl")
    run(sys.executable, "-m", "venv", "venv")
    run("venv/bin/pip", "install", "--no-compile", requirement)
    demo = run("venv/bin/ftmkit", "demo")
    assert "Board virtual" in demo.stderr
    assert "Mean error" in demo.stdout
    assert "svr on angle" in run("venv/bin/ftmkit", "csi", "demo").stdout  # with no extra
    assert "esp32s3-bike" in run("venv/bin/ftmkit", "datasets", "list").stdout

    board = new_board(IMAGE="blank", BOOTLOADER=mock_bootloader("esp32s2"))
    (tmp_path / "image.bin").write_bytes(images.image())
    flash = ("flash", "--role", "responder", "--port", board.port, "--image", "image.bin", "--yes")
    assert "reports: Responder ftm_" in run("venv/bin/ftmkit", *flash).stdout
    shipped = {file.name for file in tmp_path.glob("venv/lib/*/site-packages/ftmkit/_*/*")}
    page = {file.name for file in tmp_path.glob("venv/lib/*/site-packages/ftmkit/livemap/page/*")}
    assert page == {file.name for file in (ROOT / "host/ftmkit/livemap/page").iterdir()}
    assert {"modftm.c", "micropython.cmake", "build.sh", "sdkconfig.ftm", "manifest.py"} <= shipped
