"""The public data sets. Downloads come from a server on loopback."""

import hashlib
import json
import math
import re
import socket
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, HTTPServer
from statistics import fmean
from urllib.parse import unquote

import pytest

from ftmkit import datasets
from ftmkit.anchors import AXES, read_anchors
from ftmkit.data.table import succeeded
from ftmkit.datasets import descriptor
from ftmkit.errors import UserError
from ftmkit.readers import read

NEAR, FAR = b"dist_est_m,true_m\n3.5,3\n", b"dist_est_m,true_m\n21.25,20\n"
FAR_URL = "/bob/far/c2/a b+c.csv"
DESCRIPTOR = f"""
title = "A garden"
licence = "CC0"
credit = "Ann and Bob"
layout = "logs"

[[sources]]
repository = "https://example.org/ann/near"
commit = "c1"
path = "data"
files = {{ "day/near.csv" = "{hashlib.sha256(NEAR).hexdigest()}" }}

[[sources]]
repository = "https://example.org/bob/far"
commit = "c2"
files."far.csv" = {{ path = "a b+c.csv", sha256 = "{hashlib.sha256(FAR).hexdigest()}" }}
"""


class Files(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(path := unquote(self.path))
        if (content := self.server.files.get(path)) is None:
            return self.send_error(404)
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content[:9] if path == self.server.cut else content)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    """It has the files of `garden`, the only set that is described."""
    (tmp_path / "garden.toml").write_text(DESCRIPTOR)
    monkeypatch.setattr(descriptor, "FOLDER", tmp_path)
    with HTTPServer(("127.0.0.1", 0), Files) as server:
        server.files = {"/ann/near/c1/data/day/near.csv": NEAR, FAR_URL: FAR}
        server.asked, server.cut = [], None
        monkeypatch.delenv("FTMKIT_DATA", raising=False)
        monkeypatch.setenv("FTMKIT_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("FTMKIT_MIRROR", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def state():
    return datasets.state_of(datasets.dataset_named("garden"))


def test_a_set_is_downloaded_once_and_repaired_when_damaged(server, tmp_path):
    assert state() == "absent"
    folder = datasets.get("garden")
    assert folder == tmp_path / "cache/datasets/garden"
    assert (state(), (folder / "day/near.csv").read_bytes()) == ("present", NEAR)
    assert [row["dist_est_m"] for row in datasets.rows_of("Garden")] == [3.5, 21.25]
    assert len(server.asked) == 2

    (folder / "far.csv").write_text("changed")
    assert state() == "damaged"
    assert files_in(datasets.get("garden")) == {"near.csv": NEAR, "far.csv": FAR}
    assert server.asked[2:] == [FAR_URL]


@pytest.mark.parametrize(
    ("fault", "said"), [("cut", "was cut"), ("changed", "wrong checksum"), ("gone", "404")]
)
def test_a_failed_download_leaves_only_complete_files_and_can_go_on(server, tmp_path, fault, said):
    server.cut = FAR_URL if fault == "cut" else None
    server.files[FAR_URL] = {"cut": FAR, "changed": NEAR, "gone": None}[fault]
    with pytest.raises(UserError, match=said):
        datasets.get("garden")
    assert (state(), files_in(tmp_path / "cache")) == ("incomplete", {"near.csv": NEAR})

    server.cut, server.files[FAR_URL] = None, FAR
    datasets.get("garden")
    assert (state(), len(server.asked)) == ("present", 3)


def test_no_network_and_a_mirror_that_is_no_address(server, tmp_path, monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("FTMKIT_MIRROR", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        with pytest.raises(UserError, match="Check the network"):
            datasets.get("garden")
    monkeypatch.setenv("FTMKIT_MIRROR", "mirror")
    with pytest.raises(UserError, match="must start with http"):
        datasets.get("garden")
    assert not list((tmp_path / "cache/datasets").iterdir())


def test_the_users_own_folder_is_only_read(server, tmp_path, monkeypatch):
    monkeypatch.setenv("FTMKIT_DATA", str(tmp_path / "own"))
    with pytest.raises(datasets.Absent, match=r"does not exist.*unset FTMKIT_DATA"):
        datasets.get("garden")
    (folder := tmp_path / "own/garden").joinpath("day").mkdir(parents=True)
    (folder / "day/near.csv").write_bytes(NEAR)
    with pytest.raises(datasets.Absent, match=r"lacks far\.csv"):
        datasets.get("garden")
    (folder / "far.csv").write_bytes(b"edited")
    with pytest.raises(UserError, match=r"checksum is wrong for far\.csv"):
        datasets.get("garden")
    assert (folder / "far.csv").read_bytes() == b"edited"
    (folder / "far.csv").write_bytes(FAR)
    assert datasets.get("garden") == folder
    assert not server.asked
    assert not (tmp_path / "cache").exists()


def test_an_unknown_name_and_a_broken_descriptor(server, tmp_path):
    with pytest.raises(UserError, match=r"no data set 'yard'\. Choose from: garden"):
        datasets.get("yard")
    (tmp_path / "garden.toml").write_text(DESCRIPTOR.replace('commit = "c1"', ""))
    with pytest.raises(UserError, match=r"garden\.toml does not describe a data set.*commit"):
        datasets.get("garden")


@pytest.mark.parametrize("described", datasets.all_datasets(), ids=lambda each: each.name)
def test_a_descriptor_is_pinned_and_fits_the_files(described, dataset):
    assert all(re.fullmatch("[0-9a-f]{40}", file.commit) for file in described.files)
    assert dataset(described.name).name == described.name


@pytest.fixture
def rows_of(dataset):
    return lambda name: datasets.rows_of(name, dataset(name).parent)


def errors_m(rows):
    """The device's mean error in each run."""
    runs = {}
    for row in filter(succeeded, rows):
        runs.setdefault(row["run"], []).append(abs(row["dist_est_m"] - row["true_m"]))
    return {run: round(fmean(errors), 2) for run, errors in runs.items()}


def test_the_three_rooms_have_their_known_errors(rows_of):
    rows = rows_of("rtt-feng-3rooms")
    assert errors_m(rows) == {"lecture": 0.86, "office": 0.84, "corridor": 1.98}
    assert len({row["anchor"] for row in rows}) == 14
    assert len({row["scan"] for row in rows}) == 7200 + 6480 + 6840
    assert max(row["x_m"] for row in rows) < 35


def test_carletons_stops_and_walk_have_their_known_errors(rows_of):
    for part, sessions, error_m in (("stops", 384, 2.82), ("walk", 896, 6.04)):
        rows = [row for row in rows_of("carleton") if row["part"] == part]
        errors_m = [abs(row["dist_est_m"] - row["true_m"]) for row in rows]
        assert (len(rows), round(sum(errors_m) / len(rows), 2)) == (sessions, error_m)


def test_an_anchor_of_the_walks_has_one_place(rows_of):
    rows = rows_of("intel-office")
    assert len(rows) == 21_722
    names = {mhz: {r["anchor"] for r in rows if r["bandwidth_mhz"] == mhz} for mhz in (40, 80)}
    assert (len(names[40]), len(names[80]), names[40] & names[80]) == (11, 10, set())
    assert rows[0]["true_m"] == pytest.approx(21.82, abs=0.01)


@pytest.mark.parametrize("name", ["rtt-feng-3rooms", "intel-office", "flat-ble"])
def test_the_anchors_are_as_far_away_as_the_rows_say(name, dataset, rows_of):
    anchors, rows = datasets.anchors_of(name, dataset(name).parent), rows_of(name)
    assert set(anchors) == {row["anchor"] for row in rows}
    for row in rows[::97]:
        place = [row[axis] for axis in AXES if axis in row]
        assert math.dist(place, anchors[row["anchor"]]) == pytest.approx(row["true_m"], abs=1e-3)


def test_the_flat_has_five_drives_and_unheard_anchors(rows_of):
    rows = rows_of("flat-ble")
    assert Counter((row["run"], row["part"]) for row in rows if row["anchor"] == "1") == {
        ("drive1", "train"): 1707,
        ("drive2", "train"): 1371,
        ("drive3", "train"): 490,
        ("drive4", "train"): 536,
        ("drive5", "test"): 719,
    }
    kinds = Counter((row["status"], "rssi_dbm" in row) for row in rows)
    assert kinds == {("ok", True): 26_591, ("no_response", False): 2347}


def test_each_corner_of_the_triangle_is_loudest_beside_it(dataset, rows_of):
    rows = rows_of(name := "esp32-rssi-triangle")
    assert (len(rows), len({(row["x_m"], row["y_m"]) for row in rows})) == (307_200, 510)
    anchors = datasets.anchors_of(name, dataset(name).parent)
    for corner, position in anchors.items():
        near = [row for row in rows[::7] if math.dist((row["x_m"], row["y_m"]), position) < 0.8]
        levels = {a: fmean(row["rssi_dbm"] for row in near if row["anchor"] == a) for a in anchors}
        assert max(levels, key=levels.get) == corner


def test_the_commands_print_the_folder_the_credit_and_a_table(cli, dataset, rows_of, tmp_path):
    folder = dataset("android-uji")
    result = cli("datasets", "get", "android-uji", "-o", "uji.csv")
    assert result.stdout == f"{folder}\n"
    assert re.search("Matey-Sanz.*ODC-By", result.stderr)
    rows = read([tmp_path / "uji.csv"])
    assert rows == rows_of("android-uji")
    assert all(1.5 < error_m < 2.5 for error_m in errors_m(rows).values())
    assert {row.get("orientation") for row in rows} == {None, *"12345"}
    listed = {each["name"]: each for each in json.loads(cli("datasets", "list", "--json").stdout)}
    assert listed["android-uji"]["state"] == "present"


def test_a_part_of_a_run_is_written_with_its_anchors(cli, dataset, tmp_path):
    dataset("rtt-feng-3rooms")
    (tmp_path / "a.csv").write_text("anchor,x_m,y_m\nold,0,0\n")
    chosen = ("--run", "Office", "--part", "test")
    cli("datasets", "get", "rtt-feng-3rooms", *chosen, "-o", "t.csv", "--anchors", "a.csv")
    assert {(row["run"], row["part"]) for row in read([tmp_path / "t.csv"])} == {("office", "test")}
    anchors = read_anchors(tmp_path / "a.csv")
    assert (len(anchors), anchors["office-AP2"]) == (5, (6.6, -0.6))


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("flat-ble --run drive9 -o t.csv", "Choose from: drive1, drive2"),
        ("flat-ble --run drive1 --part test -o t.csv", "in drive1 of flat-ble. Choose from: train"),
        ("android-uji --part train -o t.csv", "leave out --part"),
        ("android-uji -o t.csv --anchors a.csv", "These sets do: carleton, esp32-rssi"),
        ("esp32-csi -o t.csv", "is channel state, and has no measurement table"),
        ("flat-ble --part test", "Give -o"),
        ("flat-ble -o t.csv --anchors new/../t.csv", "both name"),
        ("flat-ble -o t.csv --anchors survey.csv", "would be lost"),
        ("flat-ble -o anchors.csv", "is an anchors file"),
    ],
)
def test_a_wrong_choice_writes_nothing(cli, dataset, tmp_path, arguments, said):
    dataset(arguments.split()[0])
    (tmp_path / "survey.csv").write_text("anchor,x_m,y_m,rssi_dbm\na,0,0,-50\n")
    (tmp_path / "anchors.csv").write_text("anchor,x_m,y_m\na,0,0\n")
    before = files_in(tmp_path)
    assert said in cli("datasets", "get", *arguments.split(), ok=False).stderr
    assert files_in(tmp_path) == before
