"""The manual: its Python examples run as they are written, and its links lead somewhere."""

import io
import re
import shutil
import signal
import subprocess
import sys
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import ftmkit
from ftmkit import livemap, simulation, walk
from ftmkit.anchors import write_anchors
from ftmkit.csi.demo import Demo
from ftmkit.csi.readers import read_capture
from ftmkit.data.table import write_table
from ftmkit.monitor import sources
from support import ROOT
from support.air import anchor
from support.sites import anywhere, scans_at

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", ROOT / "datasets/README.md"]
PAGES += sorted(ROOT.glob("docs/**/*.md"))
# The examples of each page that has any. A new one needs its files here, and perhaps a test.
BLOCKS = {
    "docs/csi.md": 1,
    "docs/guides/compiler.md": 2,
    "docs/guides/own-firmware.md": 1,
    "docs/guides/own-model.md": 4,
    "docs/micropython.md": 5,  # tests/firmware/test_module.py runs these on the test board
    "docs/python.md": 3,
}
FENCED = re.compile(r"^ *```(\w*)[^\n]*\n(.*?)^ *```", re.DOTALL | re.MULTILINE)

# What the manual of commit bbe2e46 showed, and the top-level API has since covered.
RELEASED_RANGING = """
from pathlib import Path

from ftmkit.ranging.calibrate import calibrate
from ftmkit.ranging.predict import predict
from ftmkit.ranging.train import train
from ftmkit.readers import read

model = train(read([Path("logs")])).model
model, anchors = calibrate(read([Path("new-anchor.csv")]), model)
rows = predict(read([Path("walk")]), model)
"""
RELEASED_POSITIONING = """
from pathlib import Path

from ftmkit.anchors import read_anchors
from ftmkit.positioning.fit import fit
from ftmkit.positioning.geometry import Geometry
from ftmkit.positioning.locate import locate
from ftmkit.readers import read

anchors, walk = read_anchors(Path("anchors.csv")), read([Path("walk.csv")])
positions = locate(walk, fit(read([Path("survey.csv")]), anchors).site)
positions = locate(walk, Geometry(anchors))
"""


def blocks_in(page):
    found = FENCED.findall((ROOT / page).read_text(encoding="utf-8"))
    return [code for language, code in found if language.lower().startswith("py")]


def run_page(page, **given):
    """Run a page's examples in order, in one namespace, and return that."""
    for number, code in enumerate(blocks_in(page), 1):
        exec(compile(code, f"{page}, example {number}", "exec"), given)
    return given


def prose_of(page):
    return FENCED.sub("", page.read_text(encoding="utf-8"))


def anchors_in(page):
    """The ids that GitHub gives its headings."""
    titles = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The working folder, with simulated data under the names that the examples use."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FTMKIT_CACHE", str(tmp_path / "cache"))
    spots_m = dict(zip(walk.ANCHORS, (3, 6, 8, 10), strict=False))  # few, for few folds
    write_table([*simulation.simulate(spots_m, 10, frames=16)], Path("logs/simulated.csv"))
    write_table([*islice(walk.walk(), 24)], Path("walk.csv"))
    write_anchors(walk.ANCHORS, Path("anchors.csv"))
    return tmp_path


@pytest.fixture
def fingerprints():
    """A survey with too many places for the slow trial of synthetic scans."""
    return scans_at(anywhere(48), walk.ANCHORS, noise_m=0.3)


def test_every_python_example_is_run():
    counts = {page.relative_to(ROOT).as_posix(): len(blocks_in(page)) for page in PAGES}
    assert {page: count for page, count in counts.items() if count} == BLOCKS
    here = Path(__file__).read_text(encoding="utf-8")
    pages = re.findall(r'(?:run_page|blocks_in)\("(.*?)"', here)
    assert {*pages, "docs/micropython.md"} == {*BLOCKS}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_every_relative_link_resolves(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)]*)\)", prose_of(page)):
        name, _, heading = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (heading and heading not in anchors_in(target)):
            broken.append(link)
    assert broken == []


def test_the_readme_links_to_every_page():
    readme = prose_of(PAGES[0])
    assert [p for p in PAGES[1:] if f"({p.relative_to(ROOT).as_posix()})" not in readme] == []


def test_the_code_cites_only_pages_that_exist():
    packages = ("benchmarks", "compiler", "examples", "firmware", "host")
    code = "".join(p.read_text("utf-8") for each in packages for p in (ROOT / each).rglob("*.py"))
    assert [p for p in re.findall(r"docs/[\w/-]+\.md", code) if not (ROOT / p).exists()] == []


@pytest.mark.slow
def test_the_guide_to_your_own_model(folder, air, tag, usb):
    air.access_points, usb["1-1"] = [anchor(1)], (board := tag())
    board.wait("hello")
    found = run_page("docs/guides/own-model.md")
    assert ftmkit.load_model("model.json").name == found["model"].name
    assert board.said("hello", model=found["mine"].name)


def test_the_guide_to_the_compiler(folder):
    found = run_page("docs/guides/compiler.md")
    assert {file.name for file in folder.glob("out/*.mpy")} == {"model.mpy", "iris.mpy"}
    assert found["built"].module().predict(5.1, 3.5, 1.4, 0.2) == "setosa"


@pytest.mark.slow
def test_the_guide_to_your_own_firmware(cli, tmp_path):
    cli("compile", ROOT / "tests/stored/model-v4.json", "--target", "python", "-o", ".")
    [code] = blocks_in("docs/guides/own-firmware.md")
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assert 5 < float(printed.split()[0]) < 20


def test_the_channel_state_file(folder):
    csi, frequencies_hz = np.ones((2, 3, 30), complex), 5.32e9 + 625e3 * np.arange(30)
    antennas_m = np.outer(range(3), [0.028, 0, 0])
    run_page("docs/csi.md", csi=csi, frequencies_hz=frequencies_hz, antennas_m=antennas_m)
    assert read_capture(folder / "capture.npz").csi.shape == csi.shape


@pytest.mark.slow
def test_the_python_reference(folder, fingerprints, air, tag, monkeypatch):
    air.access_points, board, from_port = [anchor(1, 12)], tag(), sources.from_port
    monkeypatch.setattr(sources, "from_port", lambda port: from_port({"COM5": board.port}[port]))
    monkeypatch.setattr(sys, "stdin", io.StringIO("\n" * 3))  # Enter at each point
    monkeypatch.setattr(livemap, "LiveMap", partial(livemap.LiveMap, address=("127.0.0.1", 0)))
    write_table(fingerprints, folder / "room.csv")
    ftmkit.fit_site("room.csv", method="neighbours", synthetic="off").save("site.json")
    Image.new("RGB", (125, 85), "white").save("flat.png")
    next(Demo(folder / "demo").tables())  # the first is of the angles, and keeps their captures
    found = run_page("docs/python.md")
    assert ftmkit.read("survey.csv")["true_m"].value_counts().to_dict() == {3: 30, 6: 30, 12: 30}
    assert "est_x_m" in found["position"]


@pytest.mark.slow
def test_the_released_example_of_ranging(folder):
    write_table([*simulation.simulate({"new": 6}, 10, frames=16)], folder / "new-anchor.csv")
    shutil.copytree("logs", "walk")
    exec(RELEASED_RANGING, found := {})
    assert "new" in found["model"].calibration
    assert any("own_est_m" in row for row in found["rows"])


@pytest.mark.slow
def test_the_released_example_of_positioning(folder, fingerprints):
    write_table(fingerprints, folder / "survey.csv")
    exec(RELEASED_POSITIONING, found := {})
    assert ["est_x_m" in each for each in found["positions"]] == [True] * 4


@pytest.mark.slow
def test_the_test_board_starts_by_hand(program, cli):
    command = [sys.executable, "-m", "support.run_board", "7"]
    options = {"cwd": ROOT / "tests", "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **options) as board:
        try:
            port = re.search(r"/dev/pts/\d+", board.stdout.readline())[0]
            cli("flash", "--port", port, "--role", "initiator")
            assert "7.0" in cli("monitor", "--port", port, "--count", 1).stdout
        finally:
            board.send_signal(signal.SIGINT)
    assert board.returncode == 0
