"""Other people's tables, through --column."""

import csv
import logging

import pytest

from ftmkit.data.kinds import require_kind
from ftmkit.data.table import write_table
from ftmkit.errors import UserError
from ftmkit.monitor.lines import session_json, session_line
from ftmkit.readers import read
from support.other_firmware import ARDUINO

THEIRS = "Time (ms),AP,Result,Range (mm),Tape [cm]\n0,007,0,2692.5,250\n59,007,1,0,250\n"
COLUMNS = ["time_s=Time (ms)", "anchor=AP", "status=Result", "dist_est_m=Range (mm)"]
COLUMNS += ["true_m=Tape [cm]"]
ROWS = [
    {"time_s": 0, "anchor": "007", "status": "ok", "dist_est_m": 2.6925, "true_m": 2.5},
    {"time_s": 0.059, "anchor": "007", "status": "code_1", "dist_est_m": 0, "true_m": 2.5},
]


@pytest.fixture
def mapped(tmp_path):
    def read_it(text, *columns, name="t.csv"):
        (tmp_path / name).write_bytes(text.encode())
        rows = read([tmp_path / name], columns=columns)
        return [{key: row[key] for key in row if key != "run"} for row in rows]

    return read_it


@pytest.mark.parametrize(
    "columns", [COLUMNS, [f"{c.partition('=')[0]}={i}" for i, c in enumerate(COLUMNS, 1)]]
)
@pytest.mark.parametrize(
    "text",
    [
        THEIRS,
        "\ufeff" + THEIRS.replace("\n", "\r\n"),
        THEIRS.replace(",", ";").replace(".", ","),
        THEIRS.replace(",", "\t"),
        THEIRS.replace(",", ", "),
        THEIRS.upper(),
        "Yard survey,,,,\n\n" + THEIRS.replace("\n", "\n,,,,\n"),
        "Survey of 2026\n" + THEIRS,
        "sep=;\n" + THEIRS.replace(",", ";"),
    ],
)
def test_a_table_as_people_save_it(mapped, text, columns):
    assert mapped(text, *columns) == ROWS


def test_conversions_and_assumptions_are_said(mapped, caplog):
    caplog.set_level(logging.INFO)
    mapped("range_cm,tape\n250,2\n", "dist_est_m=range_cm", "true_m=tape")
    assert caplog.messages == [
        "dist_est_m: range_cm is converted from cm.",
        "true_m: tape names no known unit, so m is taken.",
    ]


@pytest.mark.parametrize(
    ("column", "cell", "value"),
    [
        *[(f"dist_est_m={t}", 2500, 2.5) for t in ("d_mm", "getDistanceMm", "DISTANCEMM")],
        *[(f"dist_est_m={t}", 2500, 2.5) for t in ("Range in mm", "min range / millimetres")],
        *[("dist_est_m=Range (ft)", 10, 3.048), ("dist_est_m=Range (in)", 100, 2.54)],
        *[("dist_est_m=range_min", 7, 7), ("dist_est_m=AP's range", 7, 7)],
        *[("rtt_raw_ns=RTT [ps]", 42188, 42.188), ("rtt_raw_ns=RTT (µs)", 0.04, 40)],
        *[("rtt_raw_ns=rtt_s", "4e-8", 40), ("time_s=stamp_ns", 17 * 10**17, 17 * 10**8)],
        *[("time_s=when", "2026-01-01T00:00:01", 1767225601), ("x_m=X (cm)", -150, -1.5)],
    ],
)
def test_the_unit_in_a_title(mapped, column, cell, value):
    ours, _, title = column.partition("=")
    assert mapped(f"{title},rssi_dbm\n{cell},-60\n", column) == [{ours: value, "rssi_dbm": -60}]


def test_a_stated_unit_wins(mapped):
    assert mapped("d (m)\n250\n", "dist_est_m=d (m):cm") == [{"dist_est_m": 2.5}]
    assert mapped("d\n250\n", "dist_est_m=d:m") == [{"dist_est_m": 250}]
    assert mapped("d:cm\n250\n", "dist_est_m=d:cm") == [{"dist_est_m": 2.5}]


def test_a_table_with_no_header_loses_no_row(mapped):
    rows = mapped("1.5, 2500, 01\n2.5, 2600, 01\n", "dist_est_m=2:mm", "anchor=3", name="2m.csv")
    assert rows == [
        {"column_1": "1.5", "dist_est_m": 2.5, "anchor": "01", "true_m": 2},
        {"column_1": "2.5", "dist_est_m": 2.6, "anchor": "01", "true_m": 2},
    ]


def test_under_a_title_like_success_1_is_good(mapped):
    rows = mapped("d,Success\n3,1\n3,0\n3,TRUE\n", "dist_est_m=d", "status=Success")
    assert [row["status"] for row in rows] == ["ok", "fail", "ok"]


def test_a_column_whose_name_is_taken_is_kept(mapped):
    rows = mapped("d,Anchor,mac\n3,door,aa\n", "dist_est_m=d", "anchor=mac")
    assert rows == [{"dist_est_m": 3, "their_anchor": "door", "anchor": "aa"}]


@pytest.mark.parametrize(
    ("text", "columns", "message"),
    [
        (THEIRS, [], r"'AP', 'Result'.* --column \"dist_est_m=Range \(mm\)\""),
        ("AP,Result,Range\na,ok,3\n", [], "'AP', 'Result', 'Range'.* --column"),
        ("1.5,7\n2.5,8\n", [], r"no header.* 1: 1\.5, 2: 7.* --column"),
        (THEIRS, ["dist_est_m=Distance"], "no column 'Distance'. Its columns are .*'Result'"),
        ("dist_est_m\n3\n", ["dist_est_m=d"], "No file has the columns that `columns` names"),
        (THEIRS, ["distance=AP"], "distance is no column of ftmkit.* dist_est_m"),
        (THEIRS, ["dist_est_m"], "must be OURS=THEIRS"),
        (THEIRS, ["dist_est_m=0"], "counted from 1"),
        (THEIRS, ["dist_est_m=6"], "no column '6'"),
        (THEIRS, ["anchor=AP", "anchor=Result"], "anchor twice"),
        (THEIRS, ["anchor=AP"], "no column is a measurement"),
        (THEIRS, ["rtt_raw_ns=Range (mm)"], "is in mm, and rtt_raw_ns takes"),
        (THEIRS, ["dist_est_m=Range (mm):furlong"], "A unit is written like :mm"),
        ("d,d\n1,2\n", ["dist_est_m=d"], "two columns named d"),
        ("cm or mm\n1\n", ["dist_est_m=cm or mm"], "names both cm and mm"),
        ("d\n1200\n1300\n", ["dist_est_m=d"], 'about 1200 m.* millimetres.* "dist_est_m=d:mm"'),
        ("d,t\n3,3000\n", ["dist_est_m=d", "true_m=t"], "line 2: .* millimetres"),
        ("d,t_m\n90,1\n", ["dist_est_m=d", "true_m=t_m"], "far above true_m"),
        ("r\n42188\n", ["rtt_raw_ns=r"], "picoseconds"),
        ("d_mm;a\n2.692;b\n", ["dist_est_m=d_mm"], "too small .* thousands separators"),
        ("d,s\n3,1\n", ["dist_est_m=d", "status=s"], "every row has a status such as 'code_1'"),
        ("d_mm;a\n12,500;b\n", ["dist_est_m=d_mm:mm"], "too small .* thousands separators"),
    ],
)
def test_a_mistake_is_named_with_its_remedy(mapped, text, columns, message):
    with pytest.raises(UserError, match=message):
        mapped(text, *columns)


def test_a_range_beside_a_known_rssi_is_pointed_out(mapped, caplog):
    assert mapped("RSSI (dBm),Range\n-60,3\n") == [{"rssi_dbm": -60, "Range": "3"}]
    assert '--column "dist_est_m=Range"' in caplog.text


def test_a_folder_of_their_tables_with_a_log_and_a_table_of_ours(tmp_path):
    for name in ("a.csv", "b.csv"):  # phones do repeat a time and a range
        (tmp_path / name).write_text(THEIRS)
    (tmp_path / "c.log").write_text(ARDUINO)
    (tmp_path / "d.csv").write_text("true_m,dist_est_m\n1,2\n")
    assert len(read([tmp_path], columns=COLUMNS)) == 6
    with pytest.raises(UserError, match="would be lost"):
        require_kind(tmp_path / "a.csv", "table")


def test_an_anchors_name_stays_text(tmp_path):
    names = ["007", "1e5", "=cmd", "[bold]", "NA", "nan", "-", "1,5", "\x1b[2J"]
    with (tmp_path / "t.csv").open("w", newline="") as file:
        csv.writer(file, delimiter=";").writerows([("AP", "d"), *((name, 3) for name in names)])
    rows = read([tmp_path / "t.csv"], columns=["anchor=AP", "dist_est_m=d"])
    write_table(rows, tmp_path / "ours.csv")
    assert [row["anchor"] for row in read([tmp_path / "ours.csv"])] == names
    assert ",'=cmd," in (tmp_path / "ours.csv").read_text()
    assert [session_line(row).split()[0] for row in rows] == [*names[:-1], r"\x1b[2J"]
    assert '"anchor": "007"' in session_json(rows[0])


def test_the_option_of_import(cli, tmp_path):
    (tmp_path / "t.csv").write_text(THEIRS)
    result = cli("import", "t.csv", "-o", "ours.csv", *(f"--column={c}" for c in COLUMNS))
    assert "2 sessions (1 failed)" in result.stdout
    assert "Range (mm) is converted from mm" in result.stderr


def test_real_tables_of_phones(dataset):
    columns = ["dist_est_m=Distance (mm)", "true_m=Real Distance (mm)", "anchor=AP MAC Address"]
    columns += ["status=Status", "tag=Device", "time_s=Time (ms)"]
    rows = read(sorted(dataset("android-uji").glob("*.csv")), columns=columns)
    errors_m = [abs(row["dist_est_m"] - row["true_m"]) for row in rows if row["status"] == "ok"]
    assert (len(errors_m), round(sum(errors_m) / len(errors_m), 2)) == (3403, 2.09)


def test_real_tables_with_no_header(dataset):
    columns = ["time_s=1", "x_m=2", "y_m=3", "z_m=4", "dist_est_m=5", "anchor=9"]
    rows = read([dataset("intel-office")], columns=columns)
    assert (len(rows), len({row["run"] for row in rows})) == (21_722, 4)
    assert {row["z_m"] for row in rows} == {1.4}


def test_a_distance_finds_its_anchor_in_any_spelling(tmp_path):
    (tmp_path / "t.csv").write_text("anchor,dist_est_m\n02:00:8a:e5:54:2d,4\ndesk,9\n")
    rows = read([tmp_path / "t.csv"], distance_m=3, anchor="02-00-8A-E5-54-2D")
    assert [row.get("true_m") for row in rows] == [3, None]
