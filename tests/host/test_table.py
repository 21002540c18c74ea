import os
import stat
from array import array

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ftmkit import readers
from ftmkit.data.outputs import replacing
from ftmkit.data.table import write_table
from ftmkit.errors import UserError
from ftmkit.readers import read

CLEAN = "run,anchor,true_m,dist_est_m,frame_rtt_ps\n01,007,2.5,3.15,10 20\n01,007,5,6,\n"
ROWS = [
    {"run": "01", "anchor": "007", "true_m": 2.5, "dist_est_m": 3.15}
    | {"frame_rtt_ps": array("I", [10, 20])},
    {"run": "01", "anchor": "007", "true_m": 5, "dist_est_m": 6},
]


def read_text(tmp_path, text, encoding="utf-8"):
    (tmp_path / "t.csv").write_bytes(text.encode(encoding))
    return read([tmp_path / "t.csv"])


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.rstrip(),
        CLEAN + "Total,,7.5,9.15,\n# the rain began\n",
        CLEAN.replace(",", ";").replace(".", ","),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace("\n", "\nTotal,,7.5,9.15,\n", 1),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", "),
        CLEAN.replace("\n", ",,\n"),
        "Yard survey,,,,\n\n" + CLEAN.replace("\n", "\n,,,,\n"),
        CLEAN.replace("true_m,dist_est_m", "True (m),DIST_EST_M"),
        CLEAN.replace("6,\n", "6,NaN\n"),
        CLEAN.replace("6,\n", "6\n"),
        CLEAN.replace("\n01,007,5", "\n" + CLEAN.splitlines()[0] + "\n01,007,5"),
    ],
)
def test_a_table_as_people_save_it_reads_as_the_clean_one(tmp_path, text):
    assert read_text(tmp_path, text) == readers.read_text(text) == ROWS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("3.15", "three"), "line 2: dist_est_m 'three' is not a number"),
        (CLEAN.replace("3.15", "1e20"), "line 2: dist_est_m '1e20' is out of range"),
        (CLEAN.replace("2.5", "2,5"), "line 2: there are 6 cells under 5 columns"),
        (CLEAN.replace("2.5", "-1"), "true_m '-1' is not a distance"),
        (CLEAN.replace(",", ";").replace("2.5", "2,5"), "in 2,5 and 3.15, a mark may"),
        (CLEAN.replace("10 20", "1 " * 65), "65 frames"),
        (CLEAN.replace("10 20", "4294967296"), "whole numbers from 0 to 4294967295"),
        (CLEAN.replace("10 20", "[10 ... 20]"), "line 2: frame_rtt_ps has lost frames.*tolist"),
        (CLEAN.replace("10 20", "[10.5 20.]"), "not a list of whole numbers"),
        (CLEAN.replace("10 20", "[[10 20]]"), "not a list of whole numbers"),
        (CLEAN.replace("10 20", "[10 20"), "not a list of whole numbers"),
        (CLEAN.replace("10 20", "[-10 20]"), "whole numbers from 0 to 4294967295"),
        (CLEAN.replace("run", "TRUE_M"), "two columns named true_m"),
        (CLEAN.replace("10 20", '"10 20'), "a stray"),
        ("frame_rtt_ps,frame_rssi_dbm\n10 20,-120\n", "2 values and frame_rssi_dbm has 1"),
    ],
)
def test_a_doubtful_table_is_refused_with_its_cause(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        read_text(tmp_path, text)
    with pytest.raises(UserError, match=message):
        readers.read_text(text)


def test_no_letter_is_lost_to_an_encoding(tmp_path):
    text = CLEAN.replace("007", "Küche")
    assert read_text(tmp_path, text, "utf-16") == [row | {"anchor": "Küche"} for row in ROWS]
    with pytest.raises(UserError, match="line 2: the text is not UTF-8"):
        read_text(tmp_path, text, "cp1252")


@pytest.mark.parametrize(
    "rows",
    [
        [{"run": run, "status": "ok", "dist_est_m": 1} for run in ("a", "Total")],
        [ROWS[0], ROWS[0] | {"run": "sum"}],
    ],
)
def test_a_run_may_be_named_like_a_total(tmp_path, rows):
    write_table(rows, tmp_path / "t.csv")
    assert read([tmp_path / "t.csv"]) == rows
    assert readers.read_text(pd.DataFrame(rows).to_csv(index=False)) == rows


def test_rssis_that_a_spreadsheet_has_summed_give_way_to_their_mean(tmp_path, caplog):
    [row] = read_text(tmp_path, "rssi_dbm,frame_rssi_dbm,frame_rtt_ps\n\u221270.5,-141,10 20\n")
    assert row == {"rssi_dbm": -70.5, "frame_rtt_ps": array("I", [10, 20])}
    assert "a spreadsheet has summed" in caplog.text


def test_a_cut_last_row_is_skipped_and_reported(tmp_path, caplog):
    assert read_text(tmp_path, CLEAN + "01,007,10,1") == ROWS
    assert "skipped 1 line cut short or garbled (line 4)" in caplog.text


def test_a_table_cut_anywhere_in_its_last_row_says_so(tmp_path, caplog):
    header, line = "true_m,dist_est_m,frame_rssi_dbm,frame_rtt_ps\n", "2.5,3.15,-60 -61,100 200\n"
    [whole] = read_text(tmp_path, header + line)
    for cut in range(1, len(line)):
        caplog.clear()
        rows = read_text(tmp_path, header + line + line[:cut])
        assert rows[0] == whole
        assert ("skipped 1 line" if len(rows) == 1 else "check that it is complete") in caplog.text


def test_a_scan_that_pandas_made_a_float_is_the_same_scan(tmp_path):
    assert [row["scan"] for row in read_text(tmp_path, "scan,dist_est_m\n7,1\n7.0,2\n")] == [7, 7]


def test_a_short_row_in_the_middle_is_pointed_out(tmp_path, caplog):
    read_text(tmp_path, CLEAN.replace("3.15,10 20", "3"))
    assert "check 1 line with fewer cells than the header (line 2)" in caplog.text


def test_what_is_written_is_read_again_and_opens_in_pandas(tmp_path, survey):
    rows = [row | {"my note": "a, b"} for row in survey]
    write_table(rows, tmp_path / "t.csv")
    assert read([tmp_path / "t.csv"]) == rows
    frame = pd.read_csv(tmp_path / "t.csv")
    assert frame["true_m"].tolist() == [row["true_m"] for row in rows]
    frame.to_csv(tmp_path / "t.csv", index=False)
    assert read([tmp_path / "t.csv"]) == rows


def session(scan, frames):
    stamps = {f"frame_t{t}_ps": array("Q", range(2**48 - frames, 2**48)) for t in "1234"}
    row = {"time_s": 1_777_629_600.25 + scan, "scan": scan, "anchor": "007", "status": "ok"}
    row |= {"rtt_raw_ns": 40, "frame_rtt_ps": array("I", range(9990, 9990 + frames))}
    return row | {"frame_rssi_dbm": array("b", range(-110, frames - 110)), **stamps}


@pytest.mark.parametrize("index", [False, True])
@pytest.mark.parametrize("form", [lambda a: a, list, tuple, np.array, lambda a: [*np.array(a)]])
def test_what_pandas_writes_of_the_rows_is_read_again(tmp_path, caplog, form, index):
    failed = {"anchor": "007", "status": "no_response"}
    rows = [session(0, 64), failed, session(1, 1), session(2, 2), failed]
    cells = [{k: form(v) if type(v) is array else v for k, v in row.items()} for row in rows]
    pd.DataFrame(cells).to_csv(tmp_path / "t.csv", index=index)
    numbered = [row | {"column_1": str(number)} for number, row in enumerate(rows)]
    assert read(tmp_path / "t.csv") == (numbered if index else rows)
    assert not caplog.text


def test_the_datetimes_of_pandas_are_unix_times():
    frame = pd.DataFrame(rows := [session(0, 2), {"anchor": "007", "status": "fail"}])
    frame["time_s"] = pd.to_datetime(frame["time_s"], unit="s", utc=True)
    assert readers.read_text(frame.to_csv(index=False)) == rows


@pytest.mark.parametrize("empty", [array("I"), [], (), np.array([])])
def test_an_empty_sequence_is_an_empty_cell(empty):
    frame = pd.DataFrame([{"dist_est_m": 3, "frame_rtt_ps": empty}])
    assert readers.read_text(frame.to_csv(index=False)) == [{"dist_est_m": 3}]


def test_a_wrapped_array_does_not_hide_the_readings_around_a_placeholder():
    frames = np.arange(10_000, 10_030)
    frame = pd.DataFrame({"frame_rtt_ps": [frames] * 3, "rssi_dbm": [-99, -100, -98]})
    assert [row["rssi_dbm"] for row in readers.read_text(frame.to_csv())] == [-99, -100, -98]


def test_a_path_may_be_a_string_and_stand_alone(tmp_path):
    (path := tmp_path / "t.csv").write_text(CLEAN)
    assert read(path) == read(str(path)) == read([str(path)]) == read(str(tmp_path)) == ROWS


def test_a_text_takes_the_arguments_of_a_file(tmp_path):
    (tmp_path / "t.csv").write_text(text := "d,ap\n2500,a\n77,a\n3000,b\n")
    given = {"columns": ["dist_est_m=d:mm", "anchor=ap"], "missing": ["77"], "distance_m": 2}
    rows = readers.read_text(text, **given, anchor="a", run="hall")
    assert rows == read(tmp_path / "t.csv", **given, anchor="a", run="hall")
    assert [(r.get("dist_est_m"), r.get("true_m")) for r in rows] == [
        (2.5, 2),
        (None, 2),
        (3, None),
    ]
    assert "run" not in readers.read_text(text, **given, anchor="a")[0]
    with pytest.raises(UserError, match="No file has the columns"):
        readers.read_text(CLEAN, columns=["dist_est_m=d"])


@given(st.text("'=+-@\"a1 ,;\né", min_size=1).filter(lambda name: name == name.strip()))
def test_a_name_stays_text(tmp_path, name):
    write_table([{"anchor": name, "dist_est_m": -1.5}], tmp_path / "t.csv")
    assert read([tmp_path / "t.csv"]) == [{"anchor": name, "dist_est_m": -1.5}]


def test_a_formula_is_not_left_for_a_spreadsheet_to_run(tmp_path):
    write_table([{"anchor": "=1+1", "@note": "-2+A1", "x": "-2.5"}], tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text() == "anchor,'@note,x\n'=1+1,'-2+A1,-2.5\n"


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_an_output_is_never_half_written(tmp_path, failure):
    def write_half():
        with replacing(tmp_path / "t.csv") as file:
            file.write("new" * 10_000)
            raise failure

    (tmp_path / "t.csv").write_text("old")
    with pytest.raises((KeyboardInterrupt, UserError)):
        write_half()
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"t.csv": "old"}


def test_a_replaced_file_keeps_its_mode_and_its_links(tmp_path):
    (tmp_path / "real").touch(mode=0o600)
    os.symlink("real", tmp_path / "link")
    with replacing(tmp_path / "link") as file:
        file.write("new")
    assert (tmp_path / "real").read_text() == "new"
    assert stat.S_IMODE((tmp_path / "real").stat().st_mode) == 0o600


def test_a_file_name_that_is_no_utf_8_is_spelt_out(tmp_path):
    write_table([{"run": "caf\udce9"}], path := tmp_path / "table.csv")
    assert path.read_text().split() == ["run", r"caf\udce9"]
