"""Against a real mosquitto on loopback."""

import json
import math
import re
import signal
import socket
import subprocess
import sys
import threading
from contextlib import ExitStack
from itertools import islice
from pathlib import Path

import pytest
import trustme
from jinja2 import Template

from ftmkit.anchors import write_anchors
from ftmkit.data.table import write_table
from ftmkit.errors import UserError
from ftmkit.live.job import POSITIONS, Job
from ftmkit.live.loop import Sink
from ftmkit.live.sinks.mqtt import publisher
from ftmkit.live.sources.mqtt import Subscription
from ftmkit.mqtt.broker import PASSWORD_VARIABLE, broker_at
from ftmkit.mqtt.connection import Connection
from ftmkit.mqtt.home_assistant import Discovery
from ftmkit.positioning.geometry import Geometry
from ftmkit.positioning.live import Tags
from support import lacking
from support.broker import PROGRAM, Mosquitto, Peer, wait_until
from support.live import locate_live

pytestmark = pytest.mark.timeout(40)

ANCHORS = {"a": (0, 0), "b": (10, 0), "c": (10, 8), "d": (0, 8)}
SMALLEST = '{"anchor": "a", "dist_est_m": 3.2}'
POSITION = {"est_x_m": 1.0, "est_y_m": 2.0, "uncertainty_m": 0.5, "anchors": 4}
MALFORMED = [
    *(b"", b"hello", b"\xff\xfe{}", b"[1]", b"null", b"{}", SMALLEST[:-1].encode()),
    b'{"anchor": "a", "dist_est_m": 3, "note": "%s"}' % (b"x" * 2_000_000),
    b'{"anchor": "a", "dist_est_m": %s}' % (b"[" * 5000 + b"]" * 5000),
    *(
        b'{"anchor": "a", "dist_est_m": %s}' % value
        for value in (b"NaN", b"Infinity", b"1e999", b"9" * 5000, b'"3"', b"true", b"[3]", b"null")
    ),
    *(
        b'{"anchor": "a", "dist_est_m": 3, %s}' % more
        for more in (
            *(b'"tag": "cat"', b'"time_s": NaN', b'"scan": {}', b'"run": "\\ud800"'),
            *(b'"frame_rtt_ps": [-1]', b'"frame_rtt_ps": 7', b'"frame_rssi_dbm": [1.5, "x"]'),
            b'"frame_rtt_ps": [%s1]' % (b"1," * 999),
        )
    ),
]


def standing(at, scans=3):
    return [
        {"time_s": scan + turn / 4, "anchor": anchor, "own_est_m": round(math.dist(at, place), 2)}
        for scan in range(scans)
        for turn, (anchor, place) in enumerate(ANCHORS.items())
    ]


@pytest.fixture(autouse=True)
def mosquitto_is_here(monkeypatch):
    monkeypatch.delenv(PASSWORD_VARIABLE, raising=False)
    if not PROGRAM:
        lacking("These tests need a broker: apt install mosquitto")


@pytest.fixture
def broker(tmp_path):
    with Mosquitto(tmp_path) as started:
        yield started


@pytest.fixture
def peer(broker):
    with Peer(broker) as connected:
        yield connected


@pytest.fixture
def locating(broker, tmp_path):
    """Start `locate live` on the broker, and wait until it has subscribed."""
    write_anchors(ANCHORS, tmp_path / "anchors.csv")
    command = [sys.executable, "-m", "ftmkit", "locate", "live", "--anchors=anchors.csv", "--json"]
    with ExitStack() as stack:

        def start(*options):
            pipes = dict(stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, cwd=tmp_path)
            process = subprocess.Popen([*command, "--mqtt", broker.url, *options], **pipes)
            stack.enter_context(process)
            stack.callback(process.kill)
            assert "Waiting for ranges" in process.stderr.readline()
            return process

        yield start


def test_monitor_publishes_and_locate_live_answers(broker, peer, locating, cli, tmp_path):
    rows = [r | {"dist_est_m": r["own_est_m"], "tag": "cat/1 #+"} for r in standing((3, 4))]
    write_table(rows, tmp_path / "walk.csv")
    process = locating("--prefix=site/floor2", "--count=9")  # the first four ranges give one
    options = "--replay walk.csv --json --prefix site/floor2 --mqtt"
    printed = cli("monitor", *options.split(), broker.url).stdout.splitlines()
    ranges = peer.on("site/floor2/ranges/cat%2F1 %23%2B", len(rows))
    assert [message.payload.decode() for message in ranges] == printed
    positions = peer.on("site/floor2/positions/cat%2F1 %23%2B", 9)
    assert [m.payload.decode() for m in positions] == process.communicate()[0].splitlines()
    last = json.loads(positions[-1].payload)
    assert math.dist((last["est_x_m"], last["est_y_m"]), (3, 4)) < 1
    assert (last["tag"], process.returncode, len(peer.heard)) == ("cat/1 #+", 0, len(rows) + 9)


def subscribed(connection, filters):
    return Subscription(filters).open(Job(POSITIONS, connection=connection))


def test_malformed_messages_change_no_position(broker, peer):
    walks = {"cat": standing((3, 4), 8), "dog": standing((8, 1), 8)}

    def positions(prefix, junk):
        connection = Connection(broker_at(broker.url))
        stream = subscribed(connection, [f"{prefix}/#"])
        with connection:
            for turn in range(32):
                for level, payload in junk[turn::32]:
                    peer.client.publish(f"{prefix}/ranges/{level}", payload)
                for tag, rows in walks.items():
                    peer.client.publish(f"{prefix}/ranges/{tag}", json.dumps(rows[turn]))
            locate_live(
                stream,
                Tags(Geometry(ANCHORS)),
                [publisher(connection, prefix, POSITIONS)],
                count=58,
            )
            while connection.losses.counts.total() < len(junk):
                assert next(stream) is None
        peer.on(f"{prefix}/positions/", 58)
        return [[m.payload for m in peer.on(f"{prefix}/positions/{tag}", 29)] for tag in walks]

    junk = [(level, payload) for payload in MALFORMED for level in ("dog", "stranger")]
    junk += [(level, SMALLEST) for level in ("", "%63at", "50%", "x" * 101)]
    assert positions("dirty", junk) == positions("clean", [])


@pytest.mark.slow
def test_a_retained_range_and_its_own_output_move_no_tag(broker, peer):
    peer.client.publish("ftmkit/ranges/old", SMALLEST, qos=1, retain=True).wait_for_publish()
    connection = Connection(broker_at(broker.url))
    stream = subscribed(connection, ["#"])
    sinks = [
        Sink(add_position=Discovery(connection, "ftmkit", "#").add_position),
        publisher(connection, "ftmkit", POSITIONS),
    ]
    with connection:
        peer.client.publish("ftmkit/ranges/ranges", SMALLEST)
        locate_live(stream, Tags(Geometry(ANCHORS)), sinks, count=1)
        [message] = peer.on("ftmkit/positions/", 1)
        assert list(islice(stream, 2)) == [None, None]
    assert json.loads(message.payload)["tag"] == "ranges"
    assert connection.losses.counts == {"it was retained, so its age is unknown": 1}


def test_each_tag_becomes_a_device_and_nothing_of_it_is_retained(broker, peer):
    names = ["a b", "a_b", "A b", "a/b", "{{ 1 }}\x1b"]
    connection = Connection(broker_at(broker.url))
    sinks = [
        Sink(add_position=Discovery(connection, "ftmkit", "one").add_position),
        publisher(connection, "ftmkit", POSITIONS),
    ]

    def tell_all():
        for name in names:
            for sink in sinks:
                sink.add_position(POSITION | {"tag": name})

    with connection:
        tell_all()
        tell_all()
        states = {m.topic: json.loads(m.payload) for m in peer.on("ftmkit/positions/", 10)}
        messages = peer.on("homeassistant/device/")
        connection.listen([], lambda topic, *_: topic.startswith("home") and born.set())
        born = threading.Event()
        peer.client.publish("homeassistant/status", "online")
        born.wait()
        tell_all()
        peer.on("homeassistant/device/", 2 * len(names))
    configs = [json.loads(message.payload) for message in messages]
    assert all(re.fullmatch(r"homeassistant/device/\w+/config", m.topic, re.A) for m in messages)
    assert [states[config["state_topic"]]["tag"] for config in configs] == names
    ids = {sensor["unique_id"] for config in configs for sensor in config["components"].values()}
    assert len(ids) == 5 * len(names)
    sensors = configs[0]["components"].values()
    shown = {s["name"]: Template(s["value_template"]).render(value_json=POSITION) for s in sensors}
    assert shown == {"X": "1.0", "Y": "2.0", "Uncertainty": "0.5", "Anchors": "4", "Flag": "None"}
    status = configs[0]["availability_topic"]
    assert [message.payload for message in peer.on(status, 2)] == [b"online", b"offline"]
    with Peer(broker) as late:
        late.client.publish("end")
        late.on("end", 1)
        assert [message.topic for message in late.heard] == [status, "end"]


@pytest.mark.slow
def test_processes_share_a_site_and_one_dies_alone(peer, locating):
    zones = {n: locating(f"--subscribe=ftmkit/floor{n}/#", "--home-assistant") for n in (1, 2)}
    first, second = (message.topic for message in peer.on("ftmkit/status/", 2))
    for n in zones:
        peer.client.publish(f"ftmkit/floor{n}/ranges/tag{n}", SMALLEST)
    peer.on("ftmkit/positions/", 2)
    zones[1].kill()
    assert [message.payload for message in peer.on(first, 2)] == [b"online", b"offline"]
    assert [message.payload for message in peer.on(second)] == [b"online"]
    peer.client.publish(second, "offline", retain=True)  # as the late will of a predecessor
    assert peer.on(second, 3)[-1].payload == b"online"
    zones[2].send_signal(signal.SIGINT)
    printed, said = zones[2].communicate()
    assert (json.loads(printed)["tag"], zones[2].returncode) == ("tag2", 0)
    assert "gone" not in said
    assert peer.on(second, 4)[-1].payload == b"offline"


@pytest.mark.slow
def test_a_broker_restart_is_survived(broker, caplog):
    caplog.set_level("INFO")
    connection = Connection(broker_at(broker.url))
    stream = subscribed(connection, ["ftmkit/ranges/+"])
    sinks = [
        Sink(add_position=Discovery(connection, "ftmkit", "one").add_position),
        publisher(connection, "ftmkit", POSITIONS),
    ]
    tags = Tags(Geometry(ANCHORS))

    def one_range(anchor):
        with Peer(broker) as peer:
            peer.client.publish("ftmkit/ranges/cat", SMALLEST.replace('"a"', f'"{anchor}"'))
            locate_live(stream, tags, sinks, count=1)
            [position] = peer.on("ftmkit/positions/", 1)
            assert len(peer.on("homeassistant/device/")) == 1
            assert peer.on("ftmkit/status/", 1)[0].payload == b"online"
            return json.loads(position.payload)

    with connection:
        assert one_range("a")["anchors"] == 1
        broker.stop()
        wait_until(lambda: "is gone" in caplog.text)
        assert not connection.publish("ftmkit/positions/stale", "{}")
        broker.start()
        wait_until(lambda: connection.connects == 2)
        assert one_range("b")["anchors"] == 2
    assert "is back" in caplog.text


def test_a_room_reaches_the_broker_as_text_and_in_no_topic(broker, peer):
    connection, room = Connection(broker_at(broker.url)), "a/#/{{ 1 }}"
    sinks = [
        Sink(add_position=Discovery(connection, "ftmkit", "one").add_position),
        publisher(connection, "ftmkit", POSITIONS),
    ]
    with connection:
        for sink in sinks:
            sink.add_position(POSITION | {"tag": "cat", "est_room": room, "room_confidence": 0.9})
        [state], [config] = peer.on("ftmkit/positions/", 1), peer.on("homeassistant/device/", 1)
    assert (state.topic, json.loads(state.payload)["est_room"]) == ("ftmkit/positions/cat", room)
    assert json.loads(config.payload)["components"]["presence"]["platform"] == "device_tracker"


def test_little_waits_for_a_broker_that_hangs(broker):
    with Connection(broker_at(broker.url)) as connection:
        broker.process.send_signal(signal.SIGSTOP)
        accepted = sum(connection.publish("t", "x" * 100_000) for _ in range(1000))
        broker.process.send_signal(signal.SIGCONT)
        assert accepted < 500  # the sockets hold a few MB
        wait_until(lambda: connection.publish("t", "again"))


def refusal(url, **options):
    connection = Connection(broker_at(url, **options))
    subscribed(connection, ["ftmkit/ranges/+"])
    with pytest.raises(UserError) as error, connection:
        pass
    return str(error.value)


def test_no_broker_at_the_start_is_an_error():
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        assert "Cannot reach a broker" in refusal(f"mqtt://127.0.0.1:{ours.getsockname()[1]}")


def test_a_password_is_checked_and_never_shown(tmp_path, cli):
    subprocess.run(["mosquitto_passwd", "-c", "-b", tmp_path / "users", "me", "sesame"], check=True)
    (tmp_path / "password").write_text("sesame\n")
    with Mosquitto(tmp_path, f"password_file {tmp_path / 'users'}") as broker:
        url = broker.url.replace("//", "//me@")
        with Connection(broker_at(url, tmp_path / "password")) as connection:
            assert connection.publish("t", "hello")
        assert "refused the login" in refusal(broker.url)
        wrong = {PASSWORD_VARIABLE: "sesame!"}
        said = cli("monitor", "--simulate", "--mqtt", url, ok=False, **wrong).stderr
    assert "refused the login" in said
    assert "sesame" not in said


def test_a_refused_subscription_is_an_error(tmp_path):
    if not (plugin := next(Path("/usr/lib").glob("*/mosquitto_dynamic_security.so"), None)):
        lacking("This test needs the dynamic security plugin of Debian's mosquitto")
    (rules := tmp_path / "rules.json").write_text('{"defaultACLAccess": {"subscribe": false}}')
    settings = "allow_anonymous true", f"plugin {plugin}", f"plugin_opt_config_file {rules}"
    with Mosquitto(tmp_path, *settings) as broker:
        assert "refused the subscription to ftmkit/ranges/+" in refusal(broker.url)


def test_tls_is_verified_both_ways(tmp_path, broker):
    authority = trustme.CA()
    ca, server, other, client = (tmp_path / f"{name}.pem" for name in range(4))
    authority.cert_pem.write_to_path(ca)
    for path, name in ((server, "127.0.0.1"), (other, "other.invalid"), (client, "tag.invalid")):
        authority.issue_cert(name).private_key_and_cert_chain_pem.write_to_path(path)

    def secured(pem):
        files = f"cafile {ca}", f"certfile {pem}", f"keyfile {pem}"
        return Mosquitto(tmp_path, "allow_anonymous true", "require_certificate true", *files)

    def tls(broker):
        return broker.url.replace("mqtt", "mqtts")

    with secured(server) as strict, secured(other) as misnamed:
        connection = Connection(broker_at(tls(strict), ca_file=ca, cert_file=client))
        stream = subscribed(connection, ["#"])
        with connection:
            connection.publish("ftmkit/ranges/cat", SMALLEST)
            assert next(filter(None, stream)) == {"anchor": "a", "dist_est_m": 3.2, "tag": "cat"}
        assert "not trusted" in refusal(tls(strict), cert_file=client)
        assert "mismatch" in refusal(tls(misnamed), ca_file=ca, cert_file=client)
        assert "`cert_file`" in refusal(tls(strict), ca_file=ca)
        assert "use mqtts://" in refusal(strict.url)
        assert "port is for TLS" in refusal(tls(broker), ca_file=ca)


@pytest.mark.slow
def test_without_the_extra_only_mqtt_is_refused(cli, tmp_path, broker):
    (tmp_path / "paho.py").write_text("raise ImportError")  # found first, in the working folder
    said = cli("monitor", "--simulate", "--mqtt", broker.url, ok=False).stderr
    assert "pip install 'ftmkit[mqtt]'" in said
    assert '"tag": "cat"' in cli("monitor", "--simulate", "--count=1", "--tag=cat", "--json").stdout
