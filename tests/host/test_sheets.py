"""Tables in the shapes that people have: workbooks, spaces, untitled cells, clocks, apps' logs."""

import datetime as dt
import shlex

import openpyxl
import pytest

from ftmkit.anchors import read_anchors, read_positions
from ftmkit.data.table import succeeded, write_table
from ftmkit.errors import UserError
from ftmkit.readers import read

MAC = "02:00:00:00:00:0a"
MAY_1_S = 1_777_593_600  # of 2026
SCAN = """\
#<Time(ms)>,<True Range(m)>,<Est. Range(m)>,<Std dev(m)>,<Successes#>,<RSSI(dBm)>,<AP-MAC>
500, {truth}, 6.3, 0.1, 7, -58, 02:00:00:00:00:0a
900, {truth}, 6.7, 0.3, 5, -59, 02:00:00:00:00:0a
"""
SCAN_X = """\
Date,Time,Truth,Distance,St Dev,Successes,Attempts,RSSI(range),RTT(range),BSSID,SSID{comma}
2026-05-01,10-00-00.500,6.0,6.3,0.1,7,8,-58,1,02:00:00:00:00:0a,"lab",{more}
2026-05-01,02-00-00.000,*,0,0,0,8,0,0,02:00:00:00:00:0a,"lab",{more}
2026-05-01,10-00-01.500,6.0,6.7,0.3,5,8,-59,1,02:00:00:00:00:0a,"lab",{more}
"""


@pytest.fixture
def rows_in(tmp_path):
    def read_it(text, *columns, name="t.csv", **options):
        (tmp_path / name).write_text(text)
        rows = read([tmp_path / name], columns=columns, **options)
        return [{key: row[key] for key in row if key != "run"} for row in rows]

    return read_it


@pytest.fixture
def workbook(tmp_path):
    def save(**sheets):
        book = openpyxl.Workbook()
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            sheet.sheet_state = "hidden" if name == "hidden" else "visible"
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return save


def column(rows, name):
    return [row.get(name) for row in rows]


def test_a_workbook_reads_as_its_csv(workbook, caplog):
    rows = [["Hall, May"], [], ["anchor", "time_s", "dist_est_m"], [7, dt.time(0, 1, 2), 2.75]]
    rows += [["the rain began"], ["007", dt.datetime(2026, 5, 1, 0, 0, 3), 3]]
    assert read([workbook(data=rows, hidden=rows)]) == [
        {"anchor": "7", "time_s": 62, "dist_est_m": 2.75},
        {"anchor": "007", "time_s": MAY_1_S + 3, "dist_est_m": 3},
    ]
    assert "1 line with a remark (line 5)" in caplog.text


def test_each_sheet_is_read_and_may_name_its_distance(workbook, caplog):
    book = workbook(**{"2m": [["d"], [2.5]], "notes": [["windy"]], "5 ft": [["d"], [1.75]]})
    rows = read([book], columns=["dist_est_m=d"])
    assert [(row["true_m"], row["dist_est_m"]) for row in rows] == [(2, 2.5), (1.524, 1.75)]
    assert "notes: no sessions found" in caplog.text


def test_anchors_and_points_come_from_workbooks_and_spaces_too(workbook, tmp_path):
    rows = [["Anchor", "X (m)", "Y (m)"], [1, 0, 2.5]]
    assert read_anchors(workbook(notes=[["hall"]], anchors=rows)) == {"1": (0, 2.5)}
    with pytest.raises(UserError, match="several sheets"):
        read_anchors(workbook(old=rows, new=rows))
    (tmp_path / "p.txt").write_text("# x_m  y_m\n  1.5  -2\n 10.0   4")
    assert read_positions(tmp_path / "p.txt") == [(1.5, -2), (10, 4)]


def test_a_faulty_workbook_is_refused_with_its_cause(workbook):
    with pytest.raises(UserError, match="line 2: dist_est_m '#DIV/0!' is not a number"):
        read([book := workbook(data=[["dist_est_m"], ["#DIV/0!"]])])
    book.write_bytes(book.read_bytes()[:500])
    with pytest.raises(UserError, match="cannot be read as a workbook"):
        read([book])


def test_a_stray_cell_that_would_take_gigabytes_is_refused(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["A2"], book.active["CV1000000"] = "dist_est_m", 2, "x"
    book.save(tmp_path / "far.xlsx")
    with pytest.raises(UserError, match="a stray cell lies far"):
        read([tmp_path / "far.xlsx"])


def test_a_csv_that_was_written_under_a_workbooks_name_opens(rows_in):
    assert rows_in("dist_est_m\n3\n", name="old.xlsx") == [{"dist_est_m": 3}]


@pytest.mark.parametrize(
    "text",
    [
        "n   d  level\n 0  2.5  -45\n 1  12.5  -47\n",
        "# n d level\n0 2.5 -45 \n1 12.5 -47 \n",
        "n  d (m)  level\n0  2.5  -45\n1  12.5  -47\n",
        "      d  level\n0   2.5    -45\n1  12.5    -47\n",
        '"d" "level"\n"1" 2.5 -45\n"2" 12.5 -47\n',
        '"d","level"\n"1",2.5,-45\n"2",12.5,-47\n',
        '"d"\t"level"\n"3"\t2.5\t-45\n"8"\t12.5\t-47\n',
        "\ufffdets\nd,level\n2.5,-45\nrst:0x1 (POWERON),boot:0x13\n# moved, again\n12.5,-47\n",
        "12:00:01.123 -> d,level\n12:00:01.223 -> 2.5,-45\n12:00:01.323 -> 12.5,-47\n",
        "d,level\n0,2.5,-45\n1,12.5,-47\n",
        ",d,level\n0,2.5,-45\n1,12.5,-47\n",
        "n,d,level\n0,2.5,-45,5200\n1,12.5,-47,5200\n",
        "d,level\n2.5,-45,by the door\n12.5,-47\n",
        'd,level\n"2,5",-45\n"12,5",-47\n',
    ],
)
def test_spaces_and_untitled_columns(rows_in, text):
    rows = rows_in(text, "dist_est_m=d (m)" if "(m)" in text else "dist_est_m=d", "rssi_dbm=level")
    assert [(row["dist_est_m"], row["rssi_dbm"]) for row in rows] == [(2.5, -45), (12.5, -47)]


def test_an_untitled_first_column_goes_by_its_number(rows_in):
    rows = rows_in(",d\n1.5,3\n2.5,4\n", "time_s=1", "dist_est_m=2")
    assert rows == [{"time_s": 1.5, "dist_est_m": 3}, {"time_s": 2.5, "dist_est_m": 4}]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("true_m dist_est_m rssi_dbm\n2 -50\n3 4 -50\n", "line 2: a cell is missing"),
        ("time_s dist_est_m\n2026-05-01 10:00:00 3\n", "3 cells under 2 columns"),
        ("true_m,dist_est_m\n2,5,3.15\n", "write decimals with a point"),
        ("rssi_dbm,channel\n-61,5,6\n", "write decimals with a point"),
        ("true_m,dist_est_m\n1,1.5,7\n2,2.5,7\n", "lacks a title, of the first column or the last"),
        ("true_m,dist_est_m\n3,1.5,7\n8,2.5,7\n", "lacks a title"),
        ("dist_est_m\tnote\n4.4" + "\tx" * 200 + "\n", "201 cells under 2 columns"),
        ("dist_est_m" + "".join(f",t{n}" for n in range(5000)) + "\n4,1" * 5000, "5,001 titles"),
    ],
)
def test_cells_that_may_be_under_other_titles_are_refused(rows_in, text, said):
    with pytest.raises(UserError, match=said):
        rows_in(text)


@pytest.mark.parametrize(
    ("date", "clock", "time_s"),
    [
        *[("", clock, 36_001.25) for clock in ("10:00:01.250", "10-00-01.25", "10:00:01:250")],
        *[("", "0:00:01:5", 1.005), ("", "2026_05_01_00_00_07", MAY_1_S + 7)],
        ("", "2026-05-01 00:00:07 UTC", MAY_1_S + 7),
        *[
            ("", "1:00:01 PM", 46_801),
            ("", "12:00:01 am", 1),
            ("", "5/13/2026 0:00:00", 12 * 86_400 + MAY_1_S),
        ],
        *[(date, "00:00:07", MAY_1_S + 7) for date in ("2026-05-01", "2026/5/1", "1.5.2026")],
        *[("1 May 2026", "00:00:07", MAY_1_S + 7), ("", "2026-05-01_00-00-07", MAY_1_S + 7)],
        *[
            ("13/05/2026", "0:00:00", MAY_1_S + 12 * 86_400),
            ("", "2026-05-01T02:00+02:00", MAY_1_S),
        ],
    ],
)
def test_a_time_as_a_clock_or_with_a_date(rows_in, date, clock, time_s):
    assert column(rows_in(f"Date,time_s,dist_est_m\n{date},{clock},3\n"), "time_s") == [time_s]


def test_a_clock_runs_on_past_midnight(rows_in):
    rows = rows_in("t,d\n23:59:59,3\n00:00:01,3\n", "time_s=t", "dist_est_m=d")
    assert column(rows, "time_s") == [86_399, 86_401]


@pytest.mark.parametrize("cells", ["01/05/2026,10:00:00", ",01/05/2026 10:00:00"])
def test_an_ambiguous_date_is_refused_by_name(rows_in, cells):
    with pytest.raises(UserError, match=r"01/05/2026.* ambiguous .* 2026-01-05 or 2026-05-01"):
        rows_in(f"date,time_s,dist_est_m\n{cells},3\n")


@pytest.mark.parametrize(
    ("cells", "kept"),
    [
        *[(cells, {}) for cells in ("0,0", "*,*", ",", "-1,", "0,-127", "65535,0", "100,-200")],
        *[(f"{wrapped},-50", {"rssi_dbm": -50}) for wrapped in (42949672.96, 2**32 - 9, 4294967.2)],
        ("0,-30", {"dist_est_m": 0, "rssi_dbm": -30}),
        ("7,-1", {"dist_est_m": 7}),
    ],
)
def test_a_placeholder_is_the_same_in_either_shape(rows_in, cells, kept):
    long = rows_in(f"anchor,dist_est_m,rssi_dbm\na,{cells}\nb,5,-60\n")
    wide = rows_in(f"dist_est_m_a,rssi_a,dist_est_m_b,rssi_b\n{cells},5,-60\n")
    for first, second in (long, wide):
        assert {name: first[name] for name in first.keys() & {"dist_est_m", "rssi_dbm"}} == kept
        assert (succeeded(first), second["dist_est_m"]) == (bool(kept), 5)


def test_a_chip_may_read_0_m_and_a_table_with_a_status_is_taken_at_its_word(rows_in, tmp_path):
    assert column(rows_in("dist_est_m\n0\n0.15\n"), "dist_est_m") == [0, 0.15]
    rows = [{"status": "ok", "true_m": 0, "dist_est_m": 0, "rssi_dbm": dbm} for dbm in (0, -115)]
    write_table(rows, tmp_path / "ours.csv")
    assert read([tmp_path / "ours.csv"]) == rows


def test_in_a_long_table_a_likely_range_outlasts_its_rssi_and_a_lone_zero_does_not(rows_in):
    assert rows_in("dist_est_m,rssi_dbm\n4.4,-128\n") == [{"dist_est_m": 4.4}]
    assert column(rows_in("dist_est_m\n4.4\n0\n4.3\n"), "status") == [None, "no_response", None]
    with pytest.raises(UserError, match="rssi_dbm would be above 0"):
        rows_in("d,Signal %\n4.4,80\n", "dist_est_m=d", "rssi_dbm=Signal %")


@pytest.mark.slow
def test_an_imported_value_is_never_taken_for_a_placeholder_again(cli, tmp_path):
    (tmp_path / "f.csv").write_text("d,s\n4.4,-100\n3.1,-50\n")
    options = "--column=dist_est_m=d", "--column=rssi_dbm=s", "--missing=-200", "--distance=0"
    cli("import", "f.csv", "-o", "t.csv", *options)
    assert [(r["true_m"], r["rssi_dbm"]) for r in read([tmp_path / "t.csv"])] == [
        (0, -100),
        (0, -50),
    ]


def test_missing_works_in_a_long_table_and_in_a_log(rows_in):
    rows = rows_in("t,d\n-1,3\n2,77\n", "true_m=t", "dist_est_m=d", missing=["77", "-1"])
    assert rows == [{"dist_est_m": 3}, {"true_m": 2, "status": "no_response"}]
    log = "".join(f"FTM Estimate: Distance: {m} m, Return Time: 9 ns\n" for m in (0.0, 1.5))
    assert column(rows_in(log, missing=["0"]), "dist_est_m") == [None, 1.5]


@pytest.mark.parametrize("options", [[], ["status=Successes"]])
def test_a_count_of_successes_says_which_rows_failed(rows_in, options):
    rows = rows_in("Sweep,d,Successes\n0,5,8\n0,0,0\n1,6,1\n", "dist_est_m=d", *options)
    assert column(rows, "status") == ["ok", "fail", "ok"]
    assert (column(rows, "Successes"), column(rows, "scan")) == (["8", "0", "1"], [0, 0, 1])


@pytest.mark.parametrize(("truth", "true_m"), [(6.0, 6), (0.0, 5)])
def test_wifirttscan_needs_no_options(rows_in, truth, true_m):
    rows = rows_in(SCAN.format(truth=truth), distance_m=5)
    names = ("time_s", "anchor", "true_m", "dist_est_m", "rssi_dbm")
    assert [tuple(map(row.get, names)) for row in rows] == [
        (0.5, MAC, true_m, 6.3, -58),
        (0.9, MAC, true_m, 6.7, -59),
    ]


@pytest.mark.parametrize("options", [[], ["dist_est_m=Distance", "true_m=Truth", "time_s=Time"]])
@pytest.mark.parametrize(
    "text",
    [
        SCAN_X.format(comma=",", more=""),
        SCAN_X.format(comma="", more="5180,8,") + "AB.1,Acme,P 2,34",
    ],
)
def test_wifirttscanx_needs_no_options(rows_in, text, options):
    rows = rows_in(text, *options)
    assert column(rows, "status") == ["ok", "fail", "ok"]
    assert (column(rows, "dist_est_m"), column(rows, "true_m")) == ([6.3, None, 6.7], [6, None, 6])
    assert [row["time_s"] - MAY_1_S for row in rows] == [36_000.5, 36_000.5, 36_001.5]
    assert (column(rows, "anchor"), rows[0].get("column_12", "5180")) == ([MAC] * 3, "5180")


def wide_titles(*forms):
    return ",".join(form.format(n) for n in (1, 2) for form in forms)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("Real Distance,Distance,RTT std\n2,2.6,0.1\n", "dist_est_m=Distance;true_m=Real Distance"),
        ("gtRange,ftmRange,mac\n2,2.6,a\n", "dist_est_m=ftmRange;true_m=gtRange;anchor=mac"),
        ("distance,ftm range\n2,2.6\n2,2.3\n4,4.4\n", "dist_est_m=ftm range;true_m=distance"),
        ("distance,signal\n2,-50\n2,-52\n2,-49\n", "rssi_dbm=signal;true_m=distance"),
        ("distance,rtt (ns)\n2.61,17\n2.32,15\n", "dist_est_m=distance;rtt_raw_ns=rtt (ns)"),
        ("Distance,Estimate,RSSI\n1.2,1.5,-40\n", "rssi_dbm=RSSI;dist_est_m=THEIR_NAME"),
        ("SSID,BSSID,range\nlab,a,2.6\n", "dist_est_m=range;anchor=BSSID"),
        ("real,estimated\n1.2,1.5\n", "dist_est_m=estimated;true_m=real"),
        ("distance_m,ftm_m\n1,1.5\n2,2.9\n3,3.9\n", "dist_est_m=ftm_m;true_m=distance_m"),
        ("distance_cm\n" + "450\n" * 3 + "465\n" * 3, "dist_est_m=distance_cm"),
        ("d1,d2,rssi1,rssi2\n3.1,4.4,-50,-60\n", "rssi_dbm=rssi*;dist_est_m=d*"),
        ("range,distance\n2.1,2.6\n3.3,3.9\n", "dist_est_m=THEIR_NAME"),
        ("-50\t-61\t1\n-51\t-60\t2\n", "rssi_dbm=*"),
        (
            wide_titles("A{} True Range", "A{} RTT Range", "A{} RTT std", "A{} RSS")
            + "\n3,3.8,0.1,-52,6,6.8,0.1,-56\n",
            "rssi_dbm=* RSS;dist_est_m=* RTT Range;true_m=* True Range",
        ),
        (
            wide_titles("dist{}", "rtt_{}") + "\n" + "3,3.8,6,6.8\n" * 3,
            "dist_est_m=rtt_*;true_m=dist*",
        ),
    ],
)
def test_a_hint_has_the_ranges_and_keeps_the_truth_apart(rows_in, text, options):
    with pytest.raises(UserError) as error:
        rows_in(text)
    hinted = shlex.split(str(error.value).partition("TABLE.csv")[2])[1::2]
    assert hinted == options.split(";")
    assert "THEIR_NAME" in options or all(map(succeeded, rows_in(text, *hinted)))


def test_a_lone_star_leaves_columns_of_zeros_alone(rows_in):
    text = "W1,W2,W3,EAST,ZONE,USERID\n-60,100,-75,-6200.5,0,0\n-61,100,-74,-6197.5,0,0\n"
    rows = rows_in(text, "rssi_dbm=*")
    assert column(rows, "anchor") == ["W1", "W2", "W3"] * 2
    assert (rows[0]["EAST"], rows[0]["ZONE"], rows[0]["USERID"]) == ("-6200.5", "0", "0")
    rows = rows_in("AP,Madrid,ftm,USERID\n-60,0,0,0\n0,0,-70,0\n", "rssi_dbm=*")
    assert column(rows, "anchor") == ["AP", "Madrid", "ftm"] * 2


def test_a_wide_table_with_no_header_names_its_anchors_by_number(rows_in):
    rows = rows_in("-50\t-61\t1\n-51\t-60\t2\n", "rssi_dbm=*")
    assert [(row["scan"], row["anchor"], row["rssi_dbm"], row["column_3"]) for row in rows] == [
        *[(0, "1", -50, "1"), (0, "2", -61, "1"), (1, "1", -51, "2"), (1, "2", -60, "2")]
    ]


def test_a_wide_table_that_would_grow_too_large_is_refused(rows_in):
    titles = [f"{stem}{n}" for stem in ("rssi_dbm_a", "note") for n in range(1000)]
    with pytest.raises(UserError, match="1,000 anchors would get a copy of 1,000 other columns"):
        rows_in(",".join(titles) + ("\n" + "-50," * 1000 + "x," * 1000) * 150)
