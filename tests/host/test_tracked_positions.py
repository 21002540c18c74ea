"""A tracked position's velocity and covariance, in each way that a position travels."""

import csv
import json
from base64 import b64encode
from itertools import count
from types import SimpleNamespace

import pytest
from jinja2 import Template
from rich.console import Console

from ftmkit.data.skips import Skips
from ftmkit.live.job import POSITIONS, RANGES, Job
from ftmkit.live.recorder import recording_positions
from ftmkit.live.sinks.mqtt import publisher
from ftmkit.live.sinks.terminal import Terminal
from ftmkit.monitor.dashboard import Dashboard
from ftmkit.mqtt.home_assistant import Discovery
from ftmkit.positioning.geometry import Geometry
from ftmkit.positioning.locate import locate
from ftmkit.readers import read
from ftmkit.readers.firmware_log import Decoder
from ftmkit.readers.radio_log import Receiver
from support import signed
from support.other_firmware import paper_line

FIELDS = (
    "time_s=1.250 scan=0 est_x_m=1.000 est_y_m=2.000 est_vx_m_s=0.300 est_vy_m_s=-0.400 "
    "uncertainty_m=0.900 var_x_m2=0.1234 var_y_m2=0.2345 cov_xy_m2=-0.0012 anchors=4"
)
MOTION = {"est_vx_m_s": 0.3, "est_vy_m_s": -0.4}
MOTION |= {"var_x_m2": 0.1234, "var_y_m2": 0.2345, "cov_xy_m2": -0.0012}
FIX = {"time_s": 1.25, "scan": 0, "est_x_m": 1, "est_y_m": 2, "uncertainty_m": 0.9, "anchors": 4}
TRACKED = FIX | MOTION | {"tag": "cart"}


@pytest.fixture
def connection():
    sent = {}
    return SimpleNamespace(
        connects=1,
        show_status=id,
        listen=lambda *_: None,
        sent=sent,
        publish=lambda topic, text: sent.update({topic.split("/")[1]: json.loads(text)}) or True,
    )


def test_each_serial_position_has_its_numbers_and_its_sessions_scan():
    decoder, seq, found = Decoder(Skips()), count(), []
    for _ in range(3):
        decoder.decode(signed(f"ftm seq={next(seq)} scan=0 anchor=a dist_est_m=1"))
        found.append(decoder.decode(signed(f"position seq={next(seq)} {FIELDS}")))
    assert found == [("position", FIX | MOTION)] * 3


def test_among_the_papers_lines_tracked_positions_part_no_sweeps(tmp_path):
    anchors = {f"02:00:00:00:00:0{n}": (4 * (n % 2), 4 * (n // 2)) for n in range(4)}
    lines = [signed("hello seq=0 protocol=1 site=anchors boot=1")]
    for seq, mac in enumerate([*anchors] * 3, 1):
        lines += [f"{mac},{paper_line().partition(',')[2]}\n"]
        lines += [signed(f"position seq={seq} {FIELDS}")]
    (log := tmp_path / "tag.log").write_text("".join(lines))
    assert [each["anchors"] for each in locate(read([log]), Geometry(anchors))] == [4, 4, 4]


def test_only_a_sweeps_last_position_goes_by_radio(tag):
    fields = [tuple(word.split("=")) for word in FIELDS.split()]
    script = f"""
import ftm, network
ftm.Ranger()
from ftmtag import console, uplink
link = uplink.Uplink(console.Console(), bytes(16), network.STA_IF, "cart")
for anchors in (1, 2, 3, 4):
    link.console.report("position", {fields[:-1]} + [("anchors", anchors)])
link.flush(False)
link.flush(False)
"""
    with tag({"/main.py": b""}).prompt() as prompt:
        assert prompt.exec(script).count(b"position seq=") == 4
        data = prompt.eval("bytes(link.backlog.data[: link.backlog.size])")
    line = {"stamp": str(int.from_bytes(data[1:5], "little")), "data": b64encode(data).decode()}
    assert [message for _, message in Receiver().messages(line)] == [("position", TRACKED)]


@pytest.mark.parametrize("as_json", [False, True])
def test_the_monitors_text_has_a_position_a_scan_and_its_json_has_all(as_json, capsys):
    lost = {"flag": "no_anchors", "anchors": 0}
    with Terminal().open(Job(RANGES, as_json=as_json)) as sink:
        for scan, position in [(0, TRACKED)] * 4 + [(1, TRACKED)] * 2 + [(1, lost)] * 2:
            sink.add_session({"scan": scan, "anchor": "a", "status": "ok"})
            sink.add_position(position)
    lines = [line for line in capsys.readouterr().out.splitlines() if "anchors" in line]
    if as_json:
        assert (len(lines), json.loads(lines[0])) == (8, TRACKED)
    else:
        assert len(lines) == 3
        assert "est_vx_m_s=0.300 est_vy_m_s=-0.400" in lines[0]
        assert lines[2] == "position flag=no_anchors anchors=0"


def test_the_dashboard_gives_the_speed(capsys):
    (dashboard := Dashboard()).add_position(TRACKED)
    Console(width=80).print(dashboard)
    assert "from 4 anchors, 0.5 m/s" in capsys.readouterr().out


@pytest.mark.parametrize("earlier", ["", "est_x_m,tag,recorded_at\r\n7.5,old,2025-01-01\r\n"])
def test_a_recording_has_them_and_one_without_their_columns_gains_those(earlier, tmp_path):
    (path := tmp_path / "p.csv").write_text(earlier)
    with recording_positions(path) as sink:
        sink.add_position(TRACKED)
    *old, new = csv.DictReader(path.read_text().splitlines())
    assert {name: float(new[name]) for name in MOTION} == MOTION
    kept = [(row["est_x_m"], row["recorded_at"], row["var_x_m2"]) for row in old]
    assert kept == [("7.5", "2025-01-01", "")] * bool(earlier)


def test_mqtt_has_them_and_home_assistant_a_sensor_for_each_once_they_come(connection):
    discovery = Discovery(connection, "ftmkit", "here")
    discovery.add_position(FIX | {"tag": "cart"})
    assert not connection.sent["device"]["components"].keys() & MOTION
    discovery.add_position(TRACKED)
    publisher(connection, "ftmkit", POSITIONS).add_position(TRACKED)
    state = connection.sent["positions"]
    assert state == TRACKED
    sensors = connection.sent["device"]["components"]
    shown = {n: Template(sensors[n]["value_template"]).render(value_json=state) for n in MOTION}
    assert shown == {name: str(value) for name, value in MOTION.items()}
    assert sensors["est_vx_m_s"]["unit_of_measurement"] == "m/s"
