"""An anchor is the same in every spelling, in every command and on the tag."""

import json
from types import SimpleNamespace

import pytest

from ftmkit.data.identity import anchor_in, by_mac
from ftmkit.data.table import write_table
from ftmkit.positioning.survey import survey_of
from ftmkit.readers import read
from ftmtag.anchors import key_of, matches
from support import signed
from support.air import anchor

MAC = "7c:df:a1:00:00:0b"


@pytest.mark.parametrize(
    ("name", "ssid", "same"),
    [
        *[(name, "ftm_Kitchen", True) for name in ("kitchen", "KITCHEN", "ftm_kitchen")],
        *[(name, "ftm_x", True) for name in (MAC.upper(), "7CDFA100000B", "FTM_7cdfa100000b")],
        *[("ftm_hall", "hall", True), ("back door", "ftm_back_door", True)],
        *[("Küche", "ftm_küche", True), ("kitchen", "ftm_kitchen2", False)],
        *[("door-1", "ftm_door_1", False), (MAC[:-1] + "c", "ftm_x", False)],
    ],
)
def test_the_host_and_the_tag_agree(name, ssid, same):
    row = {"anchor": MAC, "anchor_name": key_of(ssid)}
    assert (anchor_in(row, by_mac([name])) == name) == same
    assert matches(SimpleNamespace(mac=MAC, ssid=ssid.encode()), [name]) == same


def test_names_in_other_scripts_stay_apart():
    assert len(by_mac(["厨房", "客厅"])) == 2


def test_a_log_gives_each_anchor_the_name_that_only_it_has(tmp_path):
    names = {MAC: "ftm_Kitchen", "a": "mesh", "b": "mesh", MAC[:-1] + "c": "ftm_7CDFA100000C"}
    lines = [f"note seq={{}} text=anchor_found anchor={a} name={name}" for a, name in names.items()]
    lines += [f"ftm seq={{}} anchor={mac} dist_est_m=3" for mac in names]
    (tmp_path / "t.log").write_text("".join(signed(x.format(n)) for n, x in enumerate(lines)))
    rows = read([tmp_path / "t.log"], distance_m=2, anchor="kitchen")
    assert [row.get("anchor_name") for row in rows] == ["kitchen", None, None, None]
    assert [row.get("true_m") for row in rows] == [2, None, None, None]


def test_a_survey_by_macs_takes_anchors_by_name():
    rows = [
        {"scan": n, "x_m": n % 4, "y_m": n // 4, "anchor": MAC, "anchor_name": "kitchen"}
        | {"rssi_dbm": -50 - n}
        for n in range(16)
    ]
    assert survey_of(rows, {"Kitchen": (1, 2)}).anchors == {"Kitchen": (1, 2)}


@pytest.mark.slow
def test_an_anchors_file_of_names_serves_collect_and_locate_live(cli, air, tag, tmp_path):
    places = {"kitchen": (0, 0), "FTM_Hall": (6, 0), "back door": (0, 8)}
    ssids = (b"ftm_Kitchen", b"ftm_hall", b"ftm_back door")
    air.access_points = [anchor(n, 5) for n in (1, 2, 3)]
    for each, ssid in zip(air.access_points, ssids, strict=True):
        each.ssid = ssid
    rows = [{"anchor": name, "x_m": x, "y_m": y} for name, (x, y) in places.items()]
    write_table(rows, tmp_path / "a.csv")
    options = ("--anchors", "a.csv", "--port", tag(SPEED=20).port)

    cli("collect", *options, "--at", "3,4", "--sessions", 2, "--yes", "-o", "t.csv")
    found = {(row["anchor"], row["true_m"]) for row in read([tmp_path / "t.csv"])}
    assert found == {(each.mac, 5) for each in air.access_points}

    shown = cli("locate", "live", *options, "--count", 6, "--json")
    last = json.loads(shown.stdout.splitlines()[-1])
    assert (last["est_x_m"], last["est_y_m"]) == pytest.approx((3, 4), abs=0.7)
    assert "unknown anchor" not in shown.stderr
