import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from threadpoolctl import threadpool_limits
from typer import Context
from typer.core import TyperCommand

from emulator import ARCHS, MICROPYTHON_SOURCE, Chip
from ftmkit import datasets, simulation
from ftmkit.device.interpreter import find_interpreter
from ftmkit.flashing import release
from ftmkit.ranging.model import Calibration
from support import lacking
from support.training import learnt, tree_at_budget

pytest_plugins = ["support.hardware"]

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[*HealthCheck]
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def one_thread():
    """Each core has a worker already, and OpenMP's threads spin while they wait for one."""
    os.environ["LOKY_MAX_CPU_COUNT"] = "1"  # the cores that the folds of a search are run on
    with threadpool_limits(1):
        yield


@pytest.fixture(autouse=True)
def no_release(monkeypatch):
    """A clone from GitHub would have `flash` download real images."""
    monkeypatch.delenv(release.SETTING, raising=False)
    monkeypatch.setattr(release, "CHECKOUT", Path(__file__).parent)


@pytest.fixture(autouse=True)
def config(monkeypatch, tmp_path_factory):
    """The folder of the site key and of the list of boards. No test touches the user's."""
    folder = tmp_path_factory.mktemp("config")
    monkeypatch.setenv("FTMKIT_CONFIG", str(folder))
    return folder


@pytest.fixture(scope="module", params=ARCHS)
def chip(request):
    if not (MICROPYTHON_SOURCE.is_dir() and shutil.which("qemu-xtensa")):
        lacking("The emulator needs QEMU and MicroPython's source: make test-tools")
    return Chip(request.param)


@pytest.fixture(scope="session")
def micropython():
    return find_interpreter()


@pytest.fixture(scope="session")
def dataset():
    """The folder of a real data set, checked against its descriptor."""

    def folder_of(name):
        described = datasets.dataset_named(name)
        try:  # with the parent named, nothing is downloaded
            return datasets.get(name, datasets.folder_of(described).parent)
        except datasets.Absent:
            lacking(f"The data set {name} is not here: see datasets/README.md")

    return folder_of


@pytest.fixture(scope="session")
def c3_at_1_m(dataset):
    """The frames' RTTs and RSSIs of each session in a real ESP32-C3 log."""
    reports = (dataset("serial-logs") / "c3-idf55-1m.log").read_text().split("FTM Report")[1:]
    tables = [re.findall(r"\| +\d+\| *(\d+) .* (-\d+) +\|", report) for report in reports]
    return [[[*map(int, column)] for column in zip(*table, strict=True)] for table in tables]


@pytest.fixture(scope="session")
def survey():
    return simulation.campaign([1.5 * i for i in range(2, 26)], sessions=6, seed=3)


@pytest.fixture(scope="session")
def models(survey):
    trained = {name: learnt(survey, name, "frames") for name in ("linear", "tree", "mlp")}
    trained |= {name: learnt(survey, "linear", name) for name in ("paper", "rssi")}
    line = {
        "offset_mm": -1500,
        "slope": -200,
        "reach_mm": 30_000,
        "interval": (900, 300, 800, 200),
    }
    steep = Calibration(**line, builtin_offset_mm=-2500, builtin_slope=-400)
    calibrated = trained["linear"].changed(
        calibration={"02:00:00:00:00:01": steep}, shrinkage_mm=300
    )
    return trained | {"builtin": None, "calibrated": calibrated}


@pytest.fixture(scope="session")
def largest_tree():
    return tree_at_budget()


@pytest.fixture
def command():
    """Call a command's function, with the context that it would get."""

    def call(function, *arguments, **options):
        with Context(TyperCommand(function.__name__)) as context:
            function(context, *arguments, **options)

    return call


@pytest.fixture
def cli(tmp_path):
    """Run ftmkit as a user does, in an empty folder. No run may end in a traceback."""

    def run(*arguments, ok=True, **environment):
        result = subprocess.run(
            [sys.executable, "-m", "ftmkit", *map(str, arguments)],
            cwd=tmp_path,
            env=os.environ | environment,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert "Traceback" not in result.stderr
        assert (result.returncode == 0) == ok, result.stderr
        return result

    return run
