"""Positions on the tag, against the host's: on the virtual board and on the test board."""

import json
from binascii import crc32

import pytest
from rich.console import Console

from ftmkit.anchors import write_anchors
from ftmkit.cli.live import monitor
from ftmkit.device import advice, bundle
from ftmkit.errors import UserError
from ftmkit.monitor.dashboard import Dashboard
from ftmkit.monitor.sources import from_virtual_board
from ftmkit.positioning.fixes import ESTIMATES
from ftmkit.positioning.geometry import Geometry
from ftmkit.positioning.locate import locate
from ftmkit.positioning.on_tag import for_tag
from ftmkit.positioning.site import load_site
from ftmkit.readers import read
from ftmtag.locator import COVARIANCE, SITE_VERSION, VELOCITY
from sk2mpy.mpycross import cross_compile
from support import ROOT
from support.air import anchor
from support.board import DEEP_SLEEP, POWER_ON
from support.hardware import KEYED
from support.sites import without
from support.tag_sites import on_air, ring_site
from tag_position import on_host, ring, simulated, walk

UTM = (512_345.678, 5_712_345.678, 0)
FOUND = (*ESTIMATES, *VELOCITY, *COVARIANCE, "uncertainty_m", "flag", "anchors")


def assert_alike(tags, hosts):
    """The host runs a cascade in floats, and gives its distances."""
    assert len(tags) == len(hosts) > 0
    for tag, host in zip(tags, hosts, strict=True):
        found, expected = ([each.get(name) for name in FOUND] for each in (tag, host))
        assert found == pytest.approx(expected, abs=0.003 * any("dist_" in name for name in host))


def assert_as_its_log_gives(board, locator, tmp_path, count=2, track=False):
    positions = board.wait("position", count)
    (log := tmp_path / "tag.log").write_text("\n".join(board.lines[:]) + "\n")
    if track:
        hosts = locate(without(read([log]), "scan"), locator, track=True)
    elif isinstance(locator, Geometry):
        hosts = on_host(locator, read([log]))
    else:
        hosts = locate(read([log]), locator)
    assert_alike(positions, hosts[:count])
    return positions


def thinned(rows):
    """Each scan has one failure more than the one before, and starts again after none is left."""
    macs = sorted({row["anchor"] for row in rows})
    return [
        row | {"status": "fail"} if row["anchor"] in macs[: row["scan"] % (len(macs) + 1)] else row
        for row in rows
    ]


@pytest.mark.parametrize("interpreter", [None, "none"])
@pytest.mark.parametrize("method", ["multilateration", "cascade"])
def test_a_replay_gives_the_hosts_positions(method, interpreter, monkeypatch):
    if interpreter:
        monkeypatch.setenv("FTMKIT_MICROPYTHON", interpreter)
    locator = ring_site(5, "both") if method == "cascade" else Geometry(ring(5, 3), None, False)
    rows, positions = thinned(simulated(ring(5, 3), 18, seed=1)), []
    rows[0] |= {"dist_est_m": 0}  # too close
    sessions = [*from_virtual_board(rows, None, locator=locator, on_position=positions.append)]
    assert sessions == [*from_virtual_board(rows, None)]
    assert_alike(
        positions, (locate(rows, locator) if method == "cascade" else on_host(locator, rows))
    )
    assert [each["scan"] for each in positions] == [*range(18)]
    assert {None, "ambiguous", "no_anchors"} <= {each.get("flag") for each in positions}


@pytest.mark.parametrize("interpreter", [None, "none"])
def test_a_replay_with_times_gives_the_hosts_track_for_each_run(interpreter, monkeypatch):
    if interpreter:
        monkeypatch.setenv("FTMKIT_MICROPYTHON", interpreter)
    locator, positions = Geometry(ring(5, 3), None, False), []
    rows = [row | {"run": run} for run in "ab" for row in thinned(walk(ring(5, 3), 14))]
    list(from_virtual_board(rows, None, locator=locator, on_position=positions.append))
    assert_alike(positions, locate(without(rows, "scan"), locator, track=True))


@pytest.mark.parametrize("inputs", ["both", "rssi"])
def test_a_tag_that_leaves_its_survey_says_so_as_the_host_does(inputs):
    site, positions = ring_site(5, inputs), []
    rows = simulated(ring(5), 30, seed=1)
    for row in rows:  # ever farther from every anchor
        row["dist_est_m"] = round(row["dist_est_m"] + row["scan"] / 2, 2)
        row["rssi_dbm"] -= row["scan"]
    list(from_virtual_board(rows, None, locator=site, on_position=positions.append))
    assert_alike(positions, locate(rows, site))
    assert [each.get("flag") for each in (positions[0], positions[-1])] == [None, "unfamiliar"]


def test_a_cascade_of_version_1_still_runs_on_a_tag():
    stored = load_site(ROOT / "tests/stored/site-v1.json")
    site, positions = stored.model_copy(update={"shares": {"cascade": 1}}), []
    heard = [("a", 2.2, -51), ("b", 2.8, -53), ("c", 1.4, -47)]
    rows = [dict(scan=0, anchor=name, dist_est_m=m, rssi_dbm=dbm) for name, m, dbm in heard]
    list(from_virtual_board(rows, None, locator=site, on_position=positions.append))
    assert_alike(positions, locate(rows, site))


def test_a_tag_with_a_model_keeps_millimetres_of_a_maps_coordinates(
    air, tag, models, tmp_path, caplog
):
    air.access_points = on_air(simulated(ring(5, 3), 1))
    locator = Geometry({k: (*map(sum, zip(v, UTM, strict=True)),) for k, v in ring(5, 3).items()})
    site = for_tag(locator)
    board = tag(site.files | bundle.model_files(models["linear"], "x86"))
    last = assert_as_its_log_gives(board, locator, tmp_path, 12, track=True)[-1]
    assert (last["est_y_m"] > 5e6, "est_z_m" in last) == (True, True)
    assert all("ambiguous" in each for each in caplog.messages)
    assert site.name in advice.introduction(board.said("hello")[0])


def test_anchors_are_known_by_any_spelling_of_their_names_and_a_shared_name_is_left_out(
    air, tag, tmp_path
):
    ssids = [b"ftm_Hall", b"ftm_door", b"My Router", b"ftm_4", b"ftm_twin", b"ftm_twin"]
    air.access_points = [anchor(i + 1, 5 + i, ssid=ssid) for i, ssid in enumerate(ssids)]
    names = ["HALL", "FTM_Door", "my router", "ftm_020000000004", "twin"]
    locator = Geometry(dict(zip(names, ring(5).values(), strict=True)))
    board = tag(for_tag(locator).files, track=False)
    assert assert_as_its_log_gives(board, locator, tmp_path)[0]["anchors"] == 4
    assert "named twin" in advice.of_note(board.said("note", text="shared_name")[0])


def test_the_sites_anchors_come_before_stronger_ones(air, tag):
    others = [anchor(100 + i, rssi_dbm=-20) for i in range(20)]
    air.access_points = others + on_air(simulated(ring(4), 1))
    board = tag(for_tag(Geometry(ring(4))).files, track=False, SPEED=10**4)
    assert board.wait("position")[0]["anchors"] == 4
    assert len(board.said("ftm", scan=0)) == 16


@pytest.mark.parametrize("method", ["multilateration", "cascade"])
def test_battery_mode_gives_a_position_before_each_sleep(method, air, tag, tmp_path):
    air.access_points = on_air(simulated(ring(5), 1))
    locator = ring_site(5, "both") if method == "cascade" else Geometry(ring(5))
    board = tag(for_tag(locator).files, battery=True, period_s=600, SPEED=10**4)
    assert_as_its_log_gives(board, locator, tmp_path, count=3)
    assert (board.starts[:3], str(board.skips)) == ([POWER_ON, DEEP_SLEEP, DEEP_SLEEP], "")


def test_among_the_papers_lines_a_position_has_no_comma_and_parts_the_sweeps(air, tag, tmp_path):
    air.access_points, locator = on_air(simulated(ring(5), 1)), ring_site(5, "both")
    board = tag(for_tag(locator).files, format="paper", SPEED=1000)
    assert_as_its_log_gives(board, locator, tmp_path)
    assert not any("," in line for line in board.lines[:] if "seq=" in line)


@pytest.mark.slow
def test_monitor_shows_positions_among_sessions_and_records_only_those(air, tag, tmp_path, capsys):
    air.access_points, locator = on_air(simulated(ring(4), 1)), Geometry(ring(4))
    board, table = tag(for_tag(locator).files, track=False), tmp_path / "walk.csv"
    table.write_text("scan,anchor,dist_est_m\n41,other,3\n")
    for as_json in (False, True):
        monitor(port=[board.port], count=13, as_json=as_json, output=table if as_json else None)
        lines = capsys.readouterr().out.splitlines()
        assert as_json or any(line.startswith("position est_x_m=") for line in lines)
    last = [each for each in map(json.loads, lines) if "anchors" in each][-1]
    rows = read([table])
    assert (len(rows), last["scan"] > 41) == (14, True)
    assert_alike([last], on_host(locator, [row for row in rows if row["scan"] == last["scan"]]))


@pytest.mark.parametrize(
    ("position", "text"),
    [
        ({"flag": "no_anchors", "anchors": 0}, "No position: no anchors"),
        (
            {"est_x_m": 1, "est_y_m": -2.5, "uncertainty_m": 3, "flag": "ambiguous", "anchors": 1},
            "Position: x 1.00, y -2.50 m, 90% within 3.0 m, from 1 anchor (ambiguous)",
        ),
    ],
)
def test_the_dashboard_has_a_line_for_the_position(position, text, capsys):
    (dashboard := Dashboard()).add_position(position)
    Console(width=80).print(dashboard)
    assert text in capsys.readouterr().out


def rewritten(files, name, source):
    """With a sound checksum."""
    files = files | {name: cross_compile(source, "site.py", None)}
    modules = [content for each, content in files.items() if each != "site.crc"]
    return files | {"site.crc": b"".join(b"%08x" % crc32(each) for each in modules)}


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (lambda f: f | {"site_ranging.mpy": f["site_ranging.mpy"][:-1]}, "its files are damaged"),
        (lambda f: {"site.crc": f["site.crc"]}, "its files are missing"),
        (lambda f: rewritten(f, "site.mpy", f"VERSION = {SITE_VERSION + 1}"), "another firmware"),
        (
            lambda f: rewritten(f, "site_placing.mpy", "def predict_int(x, out): pass"),
            "its check vectors",
        ),
        (lambda f: rewritten(f, "site_placing.mpy", "x = bytes(60_000)"), "no room"),
    ],
    ids=["cut", "missing", "later", "wrong", "large"],
)
def test_a_bad_site_is_announced_and_the_tag_ranges_without(spoil, said, air, tag):
    air.access_points = [anchor(1)]
    board = tag(spoil(for_tag(ring_site(5, "both")).files))
    board.wait("ftm", 2)
    [hello] = board.said("hello")
    assert said in advice.faults(hello)["site"]
    assert ("site" in hello, board.said("position")) == (False, [])


@pytest.mark.parametrize("method", ["multilateration", "cascade"])
def test_frozen_the_largest_tree_and_a_site_of_16_anchors_fit_64_kb(method, air, tag, largest_tree):
    air.access_points = on_air(simulated(ring(16), 1))
    site = for_tag(ring_site(16, "both") if method == "cascade" else Geometry(ring(16, 3)))
    files = site.files | bundle.model_files(largest_tree[1], "x86")
    files |= KEYED if method == "multilateration" else {}
    board = tag(files, HEAP_GROWS=0, rescan_sweeps=1, timestamps=True, SPEED=10**4)
    first, count = (0, 6) if method == "cascade" else (15, 80)  # a track has one for each range
    assert {each["anchors"] for each in board.wait("position", count)[first:][:6]} == {16}
    [hello] = board.said("hello")
    assert (hello["site"], hello["model"]) == (site.name, largest_tree[1].name)


def test_a_program_of_ones_own_gets_the_position(air, tag):
    air.access_points, locator = on_air(simulated(ring(4), 1)), Geometry(ring(4))
    files = for_tag(locator).files
    [printed] = tag(files, track=False).wait("position")
    with tag(files | {"/main.py": b""}).prompt() as prompt:
        prompt.exec("import ftm; ranger = ftm.Ranger()")
        found = prompt.eval("tuple(ranger.locate(ranger.scan()))")
    x_mm, y_mm, radius_mm = (round(1000 * printed[n]) for n in (*ESTIMATES[:2], "uncertainty_m"))
    assert found == (x_mm, y_mm, None, radius_mm, None, 4)


@pytest.mark.parametrize(
    ("names", "said"),
    [
        (["hall", "ftm_Hall"], "name the same anchor"),
        (["Küche", "Käche"], "cannot tell 'Küche' from 'Käche'"),
        (["x" * 33], "neither a MAC nor"),
        ([*map(str, range(65))], "holds 64 anchors"),
    ],
)
def test_anchors_that_a_tag_could_not_use_are_refused(names, said):
    with pytest.raises(UserError, match=said):
        for_tag(Geometry(dict.fromkeys(names, (0, 0))))


def test_a_site_of_another_method_is_refused():
    mixed = ring_site(5, "both").model_copy(update={"shares": {"cascade": 1, "map": 1}})
    with pytest.raises(UserError, match=r"is cascade \+ map.*--method cascade"):
        for_tag(mixed)


@pytest.mark.slow
def test_flash_gives_a_stock_board_a_cascade_that_stays_until_it_is_taken_off(
    air, new_board, cli, tmp_path
):
    air.access_points = on_air(simulated(ring(5), 1), ssid=b"Router", responder=False)
    board, locator = new_board(IMAGE="stock"), ring_site(5, "rssi")
    locator.save(tmp_path / "rssi.json")
    ring_site(5, "both").save(tmp_path / "both.json")
    write_anchors(ring(5), tmp_path / "anchors.csv")
    flash = ("flash", "--port", board.port, "--role", "initiator", "--stock", "--json")
    for needs_ranges in (("--anchors", "anchors.csv"), ("--site", "both.json")):
        assert "--inputs rssi" in cli(*flash, *needs_ranges, ok=False).stderr
    for options in (("--site", "rssi.json"), ("--set", "period_s=5")):
        assert json.loads(cli(*flash, *options).stdout)["hello"]["site"] == for_tag(locator).name
    with board.prompt():
        del board.lines[:]
    assert assert_as_its_log_gives(board, locator, tmp_path)[0]["anchors"] == 5
    assert "site" not in json.loads(cli(*flash, "--no-site").stdout)["hello"]


@pytest.mark.slow
def test_flash_takes_anchors_and_a_height(air, new_board, cli, tmp_path):
    air.access_points, board = on_air(simulated(ring(4, 3), 1)), new_board()
    write_anchors(ring(4, 3), tmp_path / "anchors.csv")
    flash = ("flash", "--port", board.port, "--anchors", "anchors.csv", "--height", 1.2, "--role")
    assert "to the initiator" in cli(*flash, "responder", ok=False).stderr
    assert "site multilateration-" in cli(*flash, "initiator").stdout
    with board.prompt():
        del board.lines[:]
    assert_as_its_log_gives(board, Geometry(ring(4, 3), 1.2), tmp_path, 9, track=True)
