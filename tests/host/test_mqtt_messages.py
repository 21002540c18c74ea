"""What needs no broker. Nothing here opens a socket."""

import json
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ftmkit import simulation
from ftmkit.data.table import NUMBER_COLUMNS
from ftmkit.errors import UserError
from ftmkit.monitor.lines import session_json
from ftmkit.mqtt.broker import PASSWORD_VARIABLE, broker_at
from ftmkit.mqtt.inbox import Inbox
from ftmkit.mqtt.losses import Losses
from ftmkit.mqtt.messages import session_in
from ftmkit.mqtt.topics import checked_filter, checked_prefix, tag_of, topic_of
from ftmkit.positioning.fit import fit
from ftmkit.positioning.geometry import Geometry
from ftmkit.positioning.live import Tags
from ftmkit.ranging.predict import estimates, predict

ANCHORS = {"a": (0, 0, 0), "b": (10, 0, 3), "c": (10, 8, 0), "d": (0, 8, 3)}


def test_a_session_arrives_as_it_was_sent():
    for row in predict(simulation.campaign([2, 30, 300], sessions=3)):
        assert session_in("ftmkit/ranges/t", session_json(row).encode()) == row | {"tag": "t"}


@pytest.mark.parametrize("name", ["02:00:00:00:00:01", "a/+/#", "%2F", "\0\n\x85\uffff", "Küche 1"])
def test_any_name_is_one_level_of_a_topic(name):
    prefix, kind, level = topic_of("p", "ranges", name).split("/")
    assert level.isprintable()
    assert not {*level} & {*"+#"}
    assert tag_of(f"{prefix}/{kind}/{level}") == name


EXTREMES = st.sampled_from([0, -1, 1e-300, 0.5, 7, 2499, -2499, 1e6, 2**31, 9e14, -9e14])
FIELDS = dict.fromkeys(sorted(NUMBER_COLUMNS - {"true_m"}), EXTREMES) | {
    "scan": st.integers(0, 1),
    "own_flag": st.sampled_from(["too_close", "?"]),
    "frame_rtt_ps": st.lists(st.sampled_from([0, 40_000, 2**24 - 1, 2**32 - 1]), max_size=8),
    "frame_rssi_dbm": st.lists(st.sampled_from([-128, -50, 0, 127]), max_size=8),
}
MESSAGES = st.fixed_dictionaries({"anchor": st.sampled_from("abcd")}, optional=FIELDS)


@pytest.fixture(scope="module")
def locators():
    survey = [
        {"scan": 20 * x + 2 * y + n, "anchor": name, "x_m": x, "y_m": y}
        | {"dist_est_m": (dist_m := math.dist((x, y, 1), at)) + n / 9, "rssi_dbm": -40 - dist_m}
        for x in (1, 4, 7, 9)
        for y in (1, 4, 7)
        for n in (0, 1)
        for name, at in ANCHORS.items()
    ]
    return [Geometry(ANCHORS), fit(survey, ANCHORS, "map").site]


@settings(max_examples=40)
@given(messages=st.lists(MESSAGES, min_size=4, max_size=10))
def test_extreme_values_that_pass_break_nothing(messages, locators):
    rows = [session_in("ranges/t", json.dumps({"rssi_dbm": -50} | m).encode()) for m in messages]
    for given_rows in (rows, [*estimates(rows, None)]):
        for tags in [Tags(locator, track) for locator in locators for track in (True, False)]:
            positions = [position for row in given_rows for position in tags.add(row, 0)]
            json.dumps(positions + tags.tick(math.inf), allow_nan=False)


def test_a_full_inbox_loses_the_oldest_of_the_topic_that_floods_it():
    inbox = Inbox(room_bytes=20_000)
    kept = [inbox.put("loud", b"%d" % n) for n in range(1000)]
    assert inbox.put("quiet", b"only")
    taken = list(iter(lambda: inbox.take(0), None))
    assert taken[1] == ("quiet", b"only")
    assert taken[-1] == ("loud", b"999")
    assert len(taken) - 1 == sum(kept) < 20
    assert sum(inbox.put(f"name{n}", b"") for n in range(1000)) <= 20


def test_warnings_thin_out(caplog):
    losses = Losses()
    for _ in range(5000):
        losses.add("it is bad", "t")
    losses.report()
    assert len(caplog.messages) == 5
    assert caplog.messages[-1] == "Skipped 5,000 messages in all: it is bad (5,000)."


@pytest.mark.parametrize("text", ["", "a/#/b", "a+/ranges/x", "ftmkit/floor2", "ranges/\0"])
def test_a_useless_filter_is_refused(text):
    with pytest.raises(UserError):
        checked_filter(text)


@pytest.mark.parametrize("text", ["", "/", "a/+", "#", "$SYS", "a\nb"])
def test_a_bad_prefix_is_refused(text):
    with pytest.raises(UserError):
        checked_prefix(text)


@pytest.mark.parametrize(
    "url",
    [
        *(f"mqtt://me:{password}@localhost" for password in ("sesame", "sesame/#?", "a@sesame")),
        *("me:sesame@localhost", "mqtt://me:sesame", "mqtt://localhost?password=sesame"),
        *("localhost", "http://localhost", "mqtt://", "mqtt://localhost:99999", "mqtt://a..b"),
    ],
)
def test_a_bad_address_is_refused_and_not_repeated(url):
    with pytest.raises(UserError) as error:
        broker_at(url)
    assert "sesame" not in str(error.value)


def test_a_password_leaves_the_computer_unencrypted_only_on_request(monkeypatch):
    monkeypatch.setenv(PASSWORD_VARIABLE, "sesame")
    with pytest.raises(UserError, match="unencrypted"):
        broker_at("mqtt://me@broker.invalid")
    assert broker_at("mqtt://broker.invalid").password is None
    assert broker_at("mqtt://me@broker.invalid", plain_password=True).password == "sesame"
    broker = broker_at("mqtts://me%40home@broker.invalid")
    assert (broker.user, broker.password, broker.port) == ("me@home", "sesame", 8883)
    assert "sesame" not in f"{broker} {broker!r}"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_password_file_is_read_as_editors_save_it(encoding, tmp_path):
    (tmp_path / "password").write_bytes("sésame \r\n".encode(encoding))
    assert broker_at("mqtt://me@localhost", tmp_path / "password").password == "sésame "
