"""The commands on a gateway's port, with test boards that hear each other."""

import io
import json
import stat
from contextlib import closing
from itertools import islice

import pytest

from ftmkit.cli import hardware
from ftmkit.device.ports import Port
from ftmkit.errors import UserError
from ftmkit.flashing import doctor, inventory, roll_call, sitting
from ftmkit.flashing.flash import Request, flash
from ftmkit.monitor.sources import from_port
from ftmkit.readers import read
from ftmtag import KEY_FILE
from support.air import anchor, at
from support.hardware import KEYED

pytestmark = pytest.mark.slow

SPEED = 4  # the boards keep no common time, and their time-outs must outlast the computer's


def never(question):
    raise UserError(f"Declined: {question}")


def key_on(board):
    with board.prompt() as prompt:
        prompt.exec("import ftm, ftmtag")
        folder = prompt.eval("ftmtag.FOLDER")
        return prompt.fs_exists(folder + KEY_FILE) and bytes(prompt.fs_readfile(folder + KEY_FILE))


def by_radio(port):
    return {c.text.partition(": ")[0]: c for name, c in doctor.examine(port) if name == "By radio"}


def test_from_four_blank_boards_to_a_trained_tag_behind_a_relay(air, new_board, cli, tmp_path):
    *anchors, tag = boards = [new_board(SPEED=SPEED) for _ in range(4)]
    gateway, order = anchors[0].port, [board.mac for board in boards]
    air.medium.rssi_dbm = lambda a, b: None if {order[0], order[3]} == {a, b} else -60
    air.medium.loss = air.medium.duplicates = 0.1
    for board, name in zip(anchors, ("desk", "door", "shelf"), strict=True):
        cli("flash", "--port", board.port, "--role", "responder", "--set", f"name={name}")
    cli("flash", "--port", tag.port, "--role", "initiator", "--set", "name=keys")

    (tmp_path / "anchors.csv").write_text("anchor,x_m,y_m\ndesk,0,0\ndoor,9,0\nshelf,0,7\n")
    places = {"desk": (0, 0), "door": (9, 0), "shelf": (0, 7)}
    for x_m, y_m in ((2, 2), (6, 4), (9, 8)):
        for each in air.access_points:
            a_x, a_y = places[each.ssid.decode()[4:]]
            each.usually = at(3 + 1.5 * abs(complex(x_m - a_x, y_m - a_y)))
        where = ["--anchors", "anchors.csv", "--at", f"{x_m},{y_m}", "--sessions", 3, "--yes"]
        cli("collect", "--port", gateway, "--tag", "keys", *where, "-o", "survey.csv")
    survey = read([tmp_path / "survey.csv"])
    assert {row["tag"] for row in survey} == {"keys"}
    assert [r["own_est_m"] for r in survey] == pytest.approx(
        [3 + 1.5 * r["true_m"] for r in survey], abs=0.01
    )

    cli("train", "survey.csv", "--model", "linear", "-o", "model.json")
    cli("flash", "--port", tag.port, "--model-file", "model.json", "--anchors", "anchors.csv")
    shown = cli("monitor", "--port", gateway, "--tag", "keys", "--count", 70, "--json")
    rows = [json.loads(line) for line in shown.stdout.splitlines()]
    assert {"est_x_m", "tag"} <= next(row for row in rows if "anchors" in row).keys()
    with closing(from_port(gateway, tag="keys")) as heard:
        rows = [*islice((row for row in heard if "delay_s" not in row), 9)]
    on_serial = {row["time_s"]: row for row in tag.said("ftm")}
    for row in rows:
        assert row | {"scan": 0} == on_serial[row["time_s"]] | {"scan": 0}
        assert row["own_est_m"] == pytest.approx((row["dist_est_m"] - 3) / 1.5, abs=0.5)

    listed = by_radio(gateway)
    assert [*listed] == ["desk", "door", "shelf", "keys"]
    assert all(check.ok for check in listed.values())
    assert "Gateway" in listed["desk"].text
    assert "initiator, firmware 0.1.0. Through " in listed["keys"].text


def test_doctor_tells_another_channel_another_key_out_of_reach_and_asleep(
    air, tag, usb, cli, tmp_path, monkeypatch
):
    monkeypatch.setattr(roll_call, "LONGEST_S", 5)
    monkeypatch.setattr(roll_call, "SHORTEST_S", 4)
    other_key = {KEY_FILE: bytes(16)}
    boards = {
        "desk": tag(KEYED, role="responder", name="desk", SPEED=SPEED),
        "attic": tag(KEYED, role="responder", name="attic", channel=6, SPEED=SPEED),
        "shed": tag(KEYED, role="responder", name="shed", SPEED=SPEED),
        "spare": tag(other_key, name="spare", SPEED=SPEED),
        "cat": tag(KEYED, name="cat", battery=True, period_s=3000, SPEED=10),
    }
    tag(other_key, name="next-door", SPEED=SPEED)
    air.medium.rssi_dbm = lambda *macs: None if boards["shed"].mac in macs else -60
    for board in boards.values():
        inventory.note(board.wait("hello")[0])
    boards["cat"].until(lambda: boards["cat"].asleep)
    found = by_radio(boards["desk"].port)
    for name, ok, text in [
        ("desk", True, "refused"),
        ("attic", False, "another channel, 6. Flash it with `set` channel=1"),
        ("shed", False, "out of reach"),
        ("spare", False, "another key"),
        ("cat", True, "Asleep, and wakes every 3000 s. Last heard"),
    ]:
        assert (found[name].ok, text in found[name].text) == (ok, True), found[name]
        assert name not in found[name].public
    assert any("1 other board with another key" in text for text in found)
    cli("doctor", "--forget", "SHED")
    assert "Known are" in cli("doctor", "--forget", "shed", ok=False).stderr


def test_the_key_is_made_once_kept_private_and_never_shown(new_board, cli, config, tmp_path):
    first, second = new_board(SPEED=SPEED), new_board(SPEED=SPEED)
    runs = [
        cli("flash", "--port", first.port, "--role", "initiator", "--json"),
        cli("flash", "--port", second.port, "--role", "responder"),
        cli("flash", "--port", first.port),
        cli("doctor", "--port", second.port, "--report", "report.md"),
    ]
    key = bytes.fromhex((config / "site.key").read_text())
    assert stat.S_IMODE((config / "site.key").stat().st_mode) == 0o600
    texts = [*(r.stdout + r.stderr for r in runs), (tmp_path / "report.md").read_text()]
    texts += [*first.lines, *second.lines, *(p.read_text() for p in config.glob("boards/*"))]
    assert not any(form in text for form in (key.hex(), repr(key)[2:-1]) for text in texts)
    assert key_on(first) == key_on(second) == key

    flash(Port(first.port), Request(new_key=True), never)
    assert key_on(first) == bytes.fromhex((config / "site.key").read_text()) != key
    with pytest.raises(UserError, match="another site key"):
        flash(Port(second.port), Request(), never)
    assert "uplink" not in flash(Port(second.port), Request({"uplink": False}), never).hello
    assert not key_on(second)
    assert [*inventory.entries()] == [first.mac]


def test_boards_are_named_in_turn_and_none_twice(new_board, usb, monkeypatch, capsys, caplog):
    first, second, third = new_board(), new_board(), new_board()
    steps = iter([{"1": first}, {}, {"1": second}, {"2": third}])

    class Keyboard(io.StringIO):
        def readline(self):
            usb.update(step := next(steps, None) or {})
            return "\n" if step is not None else ""

    monkeypatch.setattr("sys.stdin", Keyboard())
    monkeypatch.setattr("ftmkit.device.discovery.ANSWER_S", 1)
    hardware.flash(role="responder", names="desk, door,shelf")
    names = [board.wait("hello")[-1]["name"] for board in (first, second, third)]
    assert names == ["ftm_desk", "ftm_door", "ftm_shelf"]
    assert "No new board is plugged in" in caplog.text
    with pytest.raises(UserError, match="is desk, which is done"):  # as if it had been asleep
        flash(Port(first.port), Request({"name": "attic"}, finished=("desk",)), never)
    assert "Board 3 of 3: plug in shelf" in capsys.readouterr().err


@pytest.mark.parametrize("names", ["", "a,A", "a,ftm_a", "küche", "a" * 29])
def test_names_that_will_not_do_are_refused_before_any_board(names):
    with pytest.raises(UserError, match="name"):
        sitting.names_in(names)


def test_two_gateways_give_each_session_once_and_a_replugged_one_goes_on(air, tag, usb):
    gateways = [tag(KEYED, role="responder", SPEED=SPEED) for _ in range(2)]
    tags = [tag(KEYED, name=name, SPEED=SPEED) for name in ("near", "far")]
    pairs = [{a.mac, b.mac} for a, b in zip(gateways, tags, strict=True)]
    air.medium.rssi_dbm = lambda *macs: -60 if {*macs} in pairs else None
    usb.update({"1": gateways[0], "2": gateways[1]})
    with closing(from_port([each.port for each in gateways])) as heard:
        rows = (row for row in heard if "from_anchor" not in row)
        before = [*islice(rows, 30)]
        gateways[1].unplug()
        gateways[1].reset()
        gateways[1].plug_in()
        now_s = tags[1].said("ftm")[-1]["time_s"]
        assert next(row for row in rows if row["tag"] == "far" and row["time_s"] > now_s)
    assert {row["tag"] for row in before} == {"near", "far"}
    assert len({(row["tag"], row["time_s"]) for row in before}) == 30
    with pytest.raises(UserError, match="must all be gateways"):
        [*islice(from_port([gateways[0].port, tags[0].port]), 100)]


def test_collect_takes_the_only_tag_and_asks_which_of_two(air, tag, cli, tmp_path):
    air.access_points = [anchor(1, 4)]
    gateway = tag(KEYED, role="responder", SPEED=SPEED)
    tag(KEYED, name="keys", SPEED=SPEED)
    command = ["collect", "--port", gateway.port, "--anchor", "1", "--count", 3, "-o", "t.csv"]
    assert "Collecting from keys" in cli(*command, "--distance", 4).stderr
    before = (tmp_path / "t.csv").read_text()
    tag(KEYED, name="cat", SPEED=SPEED).wait("ftm")
    assert "several tags: cat, keys" in cli(*command, "--distance", 5, ok=False).stderr
    assert (tmp_path / "t.csv").read_text() == before
