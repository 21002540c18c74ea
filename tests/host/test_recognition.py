"""Files that look like more than one format."""

import pytest

from ftmkit.data.table import write_table
from ftmkit.errors import UserError
from ftmkit.readers import read

MAC = "90:ca:fa:8b:13:b4"
FAILED = f"I (9) ftm_station: FTM procedure with Peer({MAC}) failed! (Status - 3)\n"


@pytest.fixture
def saved(tmp_path):
    def save(text, name="t.csv"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return save


def test_a_phones_csv_is_not_the_papers_lines(saved):
    row = f"1.0,{MAC},5200,310,-55,0\n"
    headed, bare = saved("time,bssid,distance_mm,stddev_mm,rssi,code\n" + row), saved(row, "u.csv")
    with pytest.raises(UserError, match="--column"):
        read([headed])
    assert read([headed], columns=["dist_est_m=distance_mm"])[0]["dist_est_m"] == 5.2
    assert read([bare], columns=["dist_est_m=3:mm"])[0]["dist_est_m"] == 5.2


def test_a_programs_own_lines_count_after_any_number_of_the_drivers(saved):
    frames = "".join(f"1, {i}, 40000, 1, 2, 3, 40002, -50, 40, 40, 600\n" for i in range(1, 6))
    [row] = read([saved(FAILED * 1500 + frames, "t.out")])
    assert len(row["frame_rtt_ps"]) == 5


@pytest.mark.parametrize(
    ("text", "row", "said"),
    [
        ("# FTM procedure failed earlier\ndist_est_m\n5\n", {"dist_est_m": 5}, ""),
        (
            "anchor,status,range\nx,ok,3\n",
            {"anchor": "x", "status": "ok", "range": "3"},
            "--column",
        ),
        ("dist_est_m\n3000\n3001\n", {"dist_est_m": 3000}, "millimetres"),
    ],
)
def test_a_table_of_ours_opens_whatever_else_it_resembles(saved, text, row, said, caplog):
    assert read([saved(text)])[0] == row
    assert said in caplog.text if said else not caplog.text


def test_sessions_at_the_same_time_from_the_start_are_told_apart(saved, tmp_path):
    def log(rtt_ns):
        return (
            f"I (3000) wifi:Starting FTM session with {MAC} in 0.200 Sec\n"
            "I (5251) wifi:FTM session ends with 30 valid readings out of 31, "
            f"Avg raw RTT: {rtt_ns}.718 nSec\n"
        )

    write_table(read([saved(log(40), "05m.log")]), tmp_path / "t.csv")
    rows = read([tmp_path / "t.csv", saved(log(75), "10m.log")])
    assert [row["true_m"] for row in rows] == [5, 10]
