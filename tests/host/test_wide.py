"""Tables with a line for each scan and a column for each anchor."""

import logging
import re
import shlex
from itertools import product

import pytest

from ftmkit import datasets
from ftmkit.data.table import succeeded, write_table
from ftmkit.errors import UserError
from ftmkit.readers import read

THEIRS = (
    "X,Y,Room,door RTT(mm),desk RTT(mm),door RSS,desk RSS\n"
    "1,2.5,lab,2204,100000,-51.5,-200\n"
    "3,0,lab,-120,900,-40,-62\n"
)
COLUMNS = ["rssi_dbm=* RSS", "dist_est_m=* RTT(mm)", "x_m=X:0.6m", "y_m=Y:60 cm"]
FIRST = {"scan": 0, "x_m": 0.6, "y_m": 1.5, "room": "lab", "status": "ok"}
SECOND = FIRST | {"scan": 1, "x_m": 1.8, "y_m": 0}
ROWS = [
    FIRST | {"anchor": "door", "dist_est_m": 2.204, "rssi_dbm": -51.5},
    FIRST | {"anchor": "desk", "status": "no_response"},
    SECOND | {"anchor": "door", "dist_est_m": -0.12, "rssi_dbm": -40},
    SECOND | {"anchor": "desk", "dist_est_m": 0.9, "rssi_dbm": -62},
]
MACS = ["02:00:8a:e5:54:2d", "02:00:4c:5f:70:55"]


@pytest.fixture
def wide(tmp_path):
    def read_it(text, *columns, missing=()):
        (tmp_path / "t.csv").write_bytes(text.encode())
        rows = read([tmp_path / "t.csv"], columns=columns, missing=missing)
        return [{key: row[key] for key in row if key != "run"} for row in rows]

    return read_it


def heard(rows, column="rssi_dbm"):
    return [(row["scan"], row["anchor"], row[column]) for row in rows if column in row]


@pytest.mark.parametrize(
    "text",
    [
        THEIRS,
        "\ufeff" + THEIRS.replace("\n", "\r\n"),
        THEIRS.replace(",", ";").replace(".", ","),
        THEIRS.replace(",", "\t").replace("-", "\N{MINUS SIGN}"),
        THEIRS.replace(",", ", ").replace("RSS", "rss"),
        "Lab survey,,,,,,\n\n" + THEIRS.replace("\n", "\n,,,,,,\n"),
    ],
)
def test_a_line_becomes_a_row_for_each_anchor(wide, text):
    assert wide(text, *COLUMNS) == ROWS


@pytest.mark.parametrize("mark", ["", "NaN", "100", "0", "-1", "-100", "-110", "-200.0", "-inf"])
def test_a_placeholder_is_no_rssi_and_a_silent_scan_survives(wide, mark):
    rows = wide(f"rssi_a,rssi_b\n-50,{mark}\nnan,{mark}\n")
    assert heard(rows) == [(0, "a", -50)]
    assert [row["scan"] for row in rows if row["status"] == "no_response"] == [0, 1, 1]


@pytest.mark.parametrize("mark", ["", "100000", "65535", "-1", "0", "9999", "-999"])
@pytest.mark.parametrize("unit", ["m", "mm"])
def test_a_placeholder_is_no_range(wide, mark, unit):
    rows = wide(f"a,b\n90,{mark}\n", f"dist_est_m=*:{unit}")
    assert [row["status"] for row in rows] == ["ok", "no_response"]


def test_the_rssi_says_whether_a_doubtful_range_is_real(wide):
    lines = ["0,-30", "0,", "100,-200", "-1,-70", "7,"]
    text = "dist_est_m_a,rssi_a,dist_est_m_b,rssi_b\n" + "".join(f"{x},,\n" for x in lines)
    rows = wide(text)
    assert heard(rows, "dist_est_m") == [(0, "a", 0), (4, "a", 7)]
    assert heard(rows) == [(0, "a", -30), (3, "a", -70)]


def test_minus_100_is_a_reading_among_similar_ones_and_a_placeholder_in_bulk(wide):
    assert len(heard(wide("rssi_a,rssi_b\n-98,-100\n-97,-101\n"))) == 4
    assert len(heard(wide("rssi_a,rssi_b\n-98,-100\n-100,-100\n"))) == 1


def test_the_users_own_placeholders(wide, caplog):
    caplog.set_level(logging.INFO)
    rows = wide("a,b,c\n-95.0,?,-100\n-60,?,100\n", "rssi_dbm=*", missing=["-95", "?"])
    assert heard(rows) == [(0, "c", -100), (1, "a", -60)]
    assert caplog.messages == [
        "A line is one scan of 3 anchors: a, b, c.",
        "Taken as not heard: -95, 100, ?.",
    ]
    long = wide("rssi_dbm\n-50\n-95\n", missing=["-95"])
    assert long == [{"rssi_dbm": -50}, {"status": "no_response"}]


def test_a_lone_star_takes_what_can_be_an_anchor(wide):
    text = f"Site:,Lab\n,east,y,floor,who,temp,{','.join(MACS)}\n0,-20,-30,0,Ann,21.5,-50,\n"
    rows = wide(text, "rssi_dbm=*", "x_m=east")
    assert [(row["anchor"], row["status"]) for row in rows] == [
        (MACS[0], "ok"),
        (MACS[1], "no_response"),
    ]
    assert (rows[1]["x_m"], rows[1]["y"], rows[1]["who"]) == (-20, "-30", "Ann")
    rows = wide("a,b,space\n-5.05E+01,1.00E+02,106\n", "rssi_dbm=*")
    assert ([row["anchor"] for row in rows], heard(rows)) == (["a", "b"], [(0, "a", -50.5)])


def test_the_longer_pattern_has_a_title_and_a_name_is_no_unit(wide):
    rows = wide("in,out,IN m,OUT m\n-50,-60,3,4\n", "rssi_dbm=*", "dist_est_m=* m")
    assert [(row["anchor"], row["rssi_dbm"], row["dist_est_m"]) for row in rows] == [
        ("in", -50, 3),
        ("out", -60, 4),
    ]
    assert wide("d_in,d_out\n3,4\n", "dist_est_m=d_*")[0]["dist_est_m"] == 3
    assert wide("d_a_cm,d_b_cm\n30,40\n", "dist_est_m=d_*")[0]["dist_est_m"] == 0.3
    assert wide("Range*,Range 2\n3,4\n", "dist_est_m=Range*") == [{"dist_est_m": 3, "Range 2": "4"}]


def test_many_anchors_give_rows_only_for_the_heard(wide):
    lines = [[f"WAP{i:03}" for i in range(500)], ["100"] * 499 + ["-70"], ["100"] * 500]
    assert wide("".join(",".join(cells) + "\n" for cells in lines), "rssi_dbm=WAP*") == [
        {"scan": 0, "anchor": "499", "status": "ok", "rssi_dbm": -70},
        {"scan": 1, "anchor": "000", "status": "no_response"},
    ]


def test_no_two_lines_share_a_scan(wide, tmp_path):
    text = "scan,rssi_a,rssi_b\n{},-50,-60\n{},-51,-61\n"
    assert [row["scan"] for row in wide(text.format("p", 1))] == ["p", "p", 1, 1]
    (tmp_path / "u.csv").write_text(text.format(1, 2))
    assert [row["scan"] for row in read([tmp_path])[::2]] == ["p", 1, 0, 2]
    rows = wide(text.format(7, 7))
    assert [(row["scan"], row["their_scan"]) for row in rows[::2]] == [(0, "7"), (1, "7")]


def test_our_own_names_need_no_option_and_survive_a_table(wide, tmp_path):
    rows = wide(f"x_m,y_m,rssi_dbm_{MACS[0]},rssi_dbm_{MACS[1]}\n1,2,-50,\n")
    assert heard(rows) == [(0, MACS[0], -50)]
    write_table(rows, tmp_path / "long.csv")
    assert read([tmp_path / "long.csv"]) == rows
    assert heard(wide("x,rssi_a,rssi_b\n1,-50,\n", "x_m=x:cm")) == [(0, "a", -50)]
    [b] = [
        row for row in wide("X M,RSSI a,RSSI b,Dist Est M b\n1,-50,-60,4\n") if row["anchor"] == "b"
    ]
    assert (b["x_m"], b["rssi_dbm"], b["dist_est_m"]) == (1, -60, 4)


@pytest.mark.parametrize(
    "text",
    [
        "x_m,rssi_mean,rssi_std\n1,-50,2\n",
        "mac,rssi_1,rssi_2\na,-50,-52\n",
        "true range,est range\n1,2\n",
        "rssi_a=-50,rssi_b=-60\nrssi_a=-51,rssi_b=-60\n",
    ],
)
def test_what_only_looks_wide_is_not_taken_for_it(wide, text):
    with pytest.raises(UserError, match="no sessions found") as error:
        wide(text)
    assert "*" not in str(error.value)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (THEIRS, ["rssi_dbm=* RSS", "dist_est_m=* RTT(mm)", "x_m=X", "y_m=Y"]),
        (",ts,rssi_1,rssi_2\n0,1.6e+18,-50,\n", ["rssi_dbm=rssi_*", "time_s=ts:ns"]),
        (f"x_m,y_m,{','.join(MACS)}\n1,2,-50,100\n", ["rssi_dbm=*"]),
        ("RSSI1,RSSI2,pos_x_cm\n-50,-60,1\n", ["rssi_dbm=RSSI*", "x_m=pos_x_cm"]),
        ("rtt_a_ns,rtt_b_ns\n50,60\n", ["rtt_raw_ns=rtt_*_ns"]),
    ],
)
def test_the_message_spells_out_a_command_that_works(wide, text, options):
    with pytest.raises(UserError) as error:
        wide(text)
    assert shlex.split(str(error.value).partition("TABLE.csv")[2])[1::2] == options
    assert len({row["anchor"] for row in wide(text, *options)}) == 2


@pytest.mark.parametrize(
    ("text", "columns", "said"),
    [
        (THEIRS, ["rssi_dbm=WAP*"], "no column 'WAP*'"),
        (THEIRS, ["rssi_dbm=* RSS", "x_m=X:0.6"], "like :0.6m"),
        (THEIRS, ["rssi_dbm=* RSS", "x_m=X:0m"], "like :0.6m"),
        (THEIRS, ["rssi_dbm=* RSS", "anchor=Room"], "anchor=Room does not suit"),
        (THEIRS, ["rssi_dbm=* RSS", "x_m=* RTT(mm)"], "these take a *, and no others"),
        (
            THEIRS,
            ["rssi_dbm=d* RSS", "dist_est_m=* RTT(mm)"],
            "not for 'esk' in d* RSS and 'desk' in",
        ),
        ("rssi_a,RSSI_A\n-50,-60\n", ["rssi_dbm=rssi_*"], "two columns named rssi_dbm of a"),
        ("rssi_a,rssi_b\n-50,60\n", [], "line 2: rssi_dbm of b '60' is no RSSI"),
        ("rssi_a,rssi_b\n-50,weak\n", [], "rssi_dbm of b 'weak' is not a number"),
        ("d_a,d_b\n2204,6069\n", ["dist_est_m=d_*"], '"dist_est_m=d_*:mm"'),
        ("d_a_cm,d_b_mm\n220,6069\n", ["dist_est_m=d_*"], "both cm and mm"),
    ],
)
def test_a_mistake_is_named(wide, text, columns, said):
    with pytest.raises(UserError, match=re.escape(said)):
        wide(text, *columns)


def test_the_command_imports_and_spares_a_wide_table(cli, tmp_path):
    (tmp_path / "w.csv").write_text(text := "x_m,y_m,rssi_a,rssi_b\n1,2,-50,-95\n")
    assert "1 scan" in cli("import", "w.csv", "-o", "t.csv", "--missing", "-95").stdout
    assert heard(read([tmp_path / "t.csv"])) == [(0, "a", -50)]
    assert "would be lost" in cli("import", "w.csv", "-o", "w.csv", ok=False).stderr
    assert (tmp_path / "w.csv").read_text() == text


FENG = product(("lecture_theatre", "office", "corridor"), ("train", "test"))
RAW = {
    "rtt-feng-3rooms": (
        [f"data/database_{room}_{part}.csv" for room, part in FENG],
        ["rssi_dbm=* RSS(dBm)", "dist_est_m=* RTT(mm)", "x_m=X:0.6m", "y_m=Y:0.6m"],
    ),
    "flat-ble": (
        ["calibration/calibration_df.csv", "tests/test_robot_df.csv"],
        ["rssi_dbm=rssi_*", "x_m=x", "y_m=y", "time_s=ts:ns"],
    ),
    "esp32-rssi-triangle": (
        ["Fingerprinting.csv"],
        ["rssi_dbm=rssi_for_*", "x_m=x:cm", "y_m=y:cm"],
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", RAW)
def test_the_authors_files_give_the_readings_of_their_layouts(dataset, name):
    files, columns = RAW[name]
    ours = read([dataset(name) / file for file in files], columns=columns)
    theirs = datasets.rows_of(name, dataset(name).parent)
    for row, known in zip(filter(succeeded, ours), filter(succeeded, theirs), strict=True):
        assert known["anchor"].endswith(row["anchor"])
        for column in ("scan", "rssi_dbm", "dist_est_m", "x_m", "y_m", "time_s"):
            assert abs(row.get(column, 0) - known.get(column, 0)) < 6e-4
