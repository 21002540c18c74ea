"""The uplink of whole sites: the real firmware of each board, over the simulated air."""

from collections import Counter
from contextlib import ExitStack
from random import Random
from statistics import fmean

import numpy as np
import pytest
from cryptography.hazmat.primitives.ciphers.aead import AESCCM

from ftmkit import walk
from ftmkit.air import flat
from ftmkit.ranging.anchor_pairs import with_distances
from ftmkit.ranging.calibrate import calibrate
from ftmkit.ranging.predict import predict
from ftmkit.ranging.score import Score
from ftmtag.lines import GOODBYE, KEEPALIVE
from support.network import Host, in_tiers

ASK, DATA = 1, 2
BATTERY = {"battery": True, "period_s": 10}


@pytest.fixture
def site(micropython):
    """So many anchors and tags. Only the first anchor has a host, and all hear each other."""
    with ExitStack() as stack:

        def start(anchors, tags, settings=None, prepare=lambda boards: None, **medium):
            network = flat.network_of(tags, settings, medium.pop("indoors", False))
            del network.boards[anchors : len(walk.ANCHORS)]
            vars(network.medium).update({"loss": 0} | medium)
            in_tiers(network, network.boards)
            prepare(network.boards)
            stack.enter_context(network.started(micropython))
            return Host(network), *network.boards

        yield start


def recorded(host):
    """Each packet that goes on the air from now on, after its sender and receiver."""
    packets = []
    host.network.medium.on_air = lambda *packet: packets.append(packet)
    return packets


def inject(host, board, packets):
    for sender, _, packet in packets:
        host.network.medium.radio(board.mac).put(sender, packet, -50)
        host.network.run(15)


def body_of(key, sender, packet):
    associated = packet[:1] + bytes.fromhex(sender.replace(":", ""))
    return AESCCM(key, 8).decrypt(packet[1:14], packet[14:], associated)


@pytest.mark.slow
@pytest.mark.parametrize("silent", [False, True], ids=["reported loss", "silent loss"])
@pytest.mark.parametrize("relays", [5, 1])
def test_eight_tags_get_through_two_hops_that_each_lose_a_fifth(relays, silent, site):
    host, *boards = site(6, 8, loss=0.2, duplicates=0.05, silent=silent)
    in_tiers(host.network, boards[:1], boards[1 : 1 + relays], boards[1 + relays :])
    delays_s = host.run(45).delays_s(boards[6:])
    assert len(delays_s) > 700
    assert fmean(each is not None for each in delays_s) >= 0.99
    assert fmean(each is not None and each < 2 for each in delays_s) >= 0.95


@pytest.mark.parametrize("loss", [0, 0.2])
def test_the_uplink_adds_under_a_tenth_to_the_time_awake(loss, site):
    awake_ms = {}
    for uplink in (False, True):
        host, *_, tag = site(4, 1, BATTERY | {"period_s": 5, "uplink": uplink}, loss=loss)
        host.run(60)
        awake_ms[uplink] = fmean(tag.awake_ms[1:])
    assert awake_ms[False] < awake_ms[True] < 1.1 * awake_ms[False]
    assert max(host.delays_s([tag])) < 5


@pytest.mark.parametrize("settings", [{}, {"frames": 64}, {"preset": "fast", "period_s": 0.5}])
def test_sessions_pass_three_relays_unchanged(settings, site):
    host, *anchors, tag = site(4, 1, settings, loss=0.1, duplicates=0.2)
    in_tiers(host.network, *([board] for board in (*anchors, tag)))
    delays_s = host.run(18).delays_s([tag])
    assert delays_s
    assert None not in delays_s
    assert host.link_of(tag)["parent"] == anchors[-1].ap_mac


@pytest.mark.parametrize("settings", [{}, BATTERY], ids=["awake", "on battery"])
def test_a_backlog_comes_with_its_times_and_what_did_not_fit_is_counted(settings, site):
    host, gateway, _, tag = site(2, 1, settings)
    in_tiers(host.run(25).network, [gateway], [], host.network.boards[1:])
    in_tiers(host.run(80 if settings else 20).network, host.network.boards)
    host.run(5).roll_call = b"anew"
    delays_s = host.run(15).delays_s([tag])
    assert (
        delays_s.count(None) == host.receiver.lost[tag.mac] == int(host.link_of(tag)["dropped"]) > 0
    )
    late = [(at_s, row) for at_s, row in host.heard[tag, "ftm"] if "delay_s" in row]
    assert len(late) >= 8
    for at_s, row in late:
        assert at_s - row["delay_s"] == pytest.approx(
            tag.powered_ms / 1000 + row["time_s"], abs=0.6
        )
    assert {row.get("period_s") for _, row in late} == {settings.get("period_s")}


@pytest.mark.parametrize("lacks", ["key", "uplink"])
def test_a_board_with_no_key_or_no_uplink_sends_nothing(lacks, site):
    def prepare(boards):
        for board in boards:
            board.key = None if lacks == "key" else board.key
            board.settings["uplink"] = lacks == "key"

    host, *_, tag = site(2, 1, prepare=prepare)
    packets = recorded(host)
    assert host.run(8).said[tag, "ftm"]
    assert packets == []


def test_the_air_shows_no_name_and_no_nonce_twice_across_sleep_and_power_cuts(site):
    host, *boards = site(2, 1, BATTERY)
    packets = recorded(host)
    for board in boards:
        board.is_powered = False
        host.run(1)
        board.is_powered = True
        host.run(23)
    assert len(boards[-1].awake_ms) >= 2
    assert len({packet[1:14] for *_, packet in packets}) == len({*packets}) > 100
    assert b"walker1" in b"".join(body_of(boards[0].key, s, packet) for s, _, packet in packets)
    assert b"walker1" not in b"".join(packet for *_, packet in packets)


def test_a_tag_with_another_key_is_refused_and_counted_and_harms_no_other(site):
    def prepare(boards):
        boards[-1].key = bytes(16)

    host, gateway, ours, other = site(1, 2, prepare=prepare)
    assert max(host.run(15).delays_s([ours])) < 0.5
    assert not host.heard[other, "ftm"]
    assert int(host.link_of(gateway)["invalid"]) > 0
    assert host.link_of(gateway)["strangers"].startswith(other.mac.replace(":", ""))


def test_changed_cut_and_replayed_packets_are_dropped_and_counted(site):
    host, gateway, tag, other = site(1, 2)
    packets, random = recorded(host), Random(0)
    host.run(10)
    old = [each for each in packets if each[0] == tag.mac][:12]
    changed, cut, misnamed = [], [], [(other.mac, *each[1:]) for each in old]
    for sender, to, packet in old:
        for at in (0, 1, 14, random.randrange(len(packet)), len(packet) - 1):
            changed.append((sender, to, packet[:at] + bytes([packet[at] ^ 4]) + packet[at + 1 :]))
        cut += [(sender, to, packet[:size]) for size in (1, 22, len(packet) - 1)]
    for batch in (changed, cut, misnamed, old):
        inject(host, gateway, batch)
        host.run(0.5)
    link = host.run(11).link_of(gateway)
    assert (int(link["invalid"]), int(link["replayed"])) == (
        len(changed + cut + misnamed),
        len(old),
    )
    assert max(host.delays_s([tag, other], since_s=5)) < 0.5
    assert host.receiver.duplicates == 0


def test_after_a_restart_a_gateway_refuses_replays_and_a_tag_old_replies(site):
    host, gateway, tag = site(1, 1)
    packets = recorded(host)
    host.run(8)
    old, gateway.is_powered, tag.is_powered = packets[:], False, False
    host.run(1)
    gateway.is_powered = True
    fresh = Host(host.network).run(2)
    inject(fresh, gateway, [each for each in old if each[0] == tag.mac])
    assert not fresh.run(11).heard[tag, "ftm"]
    assert (
        int(fresh.link_of(gateway)["replayed"]) >= sum(to == gateway.ap_mac for _, to, _ in old) > 9
    )

    fresh.gateways, tag.is_powered = [], True
    fresh.run(8)
    del packets[:]
    inject(fresh, tag, [each for each in old if each[1] == tag.mac])
    assert gateway.ap_mac not in [to for _, to, _ in packets]


@pytest.mark.parametrize("unplugged", [0, 1], ids=["gateway", "relay"])
def test_a_board_that_is_unplugged_and_comes_back_needs_no_action(unplugged, site):
    host, *anchors, tag = site(3, 1)
    in_tiers(host.network, *([board] for board in (*anchors, tag)))
    host.run(10)
    anchors[unplugged].is_powered = False
    host.run(6)
    anchors[unplugged].is_powered = True
    delays_s = host.run(20).delays_s([tag])
    assert delays_s.count(None) == host.receiver.lost[tag.mac] <= 1
    assert max(host.delays_s([tag], since_s=28)) < 0.5


@pytest.mark.slow
def test_the_routes_form_no_loop_while_relays_come_and_go(site):
    host, *anchors, near, far = site(6, 2, loss=0.2)
    in_tiers(host.network, anchors[:1], anchors[1:2], anchors[2:4], [*anchors[4:], near], [far])
    parents, lengths, random = {}, set(), Random(1)

    def follow(sender, to, packet):
        kind = body_of(near.key, sender, packet)[0]
        if kind == ASK:  # after which it may choose another
            parents.pop(sender, None)
        elif kind == DATA:
            parents[sender], route = to, [sender]
            while route[-1] in parents:
                assert parents[route[-1]] not in route
                route.append(parents[route[-1]])
            lengths.add(len(route) - 1)

    host.network.medium.on_air = follow
    for _ in range(12):
        host.run(random.randrange(6, 12))
        (board := random.choice(anchors[:3])).is_powered = False
        host.run(random.choice([0.5, 0.5, 4, 12]))
        board.is_powered = True
    assert 4 in lengths
    assert None not in host.run(30).delays_s([near, far], host.network.now_ms / 1000 - 10)


def test_two_gateways_feed_one_host_and_one_takes_over(site):
    host, first, second, tag = site(2, 1, loss=0.2)
    host.gateways = [first, second]
    for gateway in (first, second):
        host.run(8).gateways = [each for each in (first, second) if each is not gateway]
        gateway.is_powered = False
        host.run(6).gateways, gateway.is_powered = [first, second], True
    delays_s = host.run(6).delays_s([tag])
    assert delays_s.count(None) == host.receiver.lost[tag.mac] <= 2


@pytest.mark.parametrize("settings", [{}, BATTERY], ids=["awake", "on battery"])
def test_a_tag_finds_the_gateways_channel_among_its_anchors(settings, site):
    def prepare(boards):
        for board, channel in zip(boards, (11, 6, 1), strict=False):
            board.settings["channel"] = channel

    host, _, stray, _, tag = site(3, 1, settings, prepare)
    assert max(host.run(45).delays_s([tag])) < 2
    assert not host.heard[stray, "hello"]


@pytest.mark.slow
def test_anchors_range_each_other_beside_the_tags_and_that_calibrates_the_site(site):
    host, *boards = site(6, 2, indoors=True)
    host.run(110)
    anchors, tags = boards[:6], boards[6:]
    pairs = [row for anchor in anchors for _, row in host.heard[anchor, "ftm"]]
    assert {*Counter((row["from_anchor"], row["anchor"]) for row in pairs).values()} == {5}
    assert len(pairs) == 5 * 6 * 5
    assert max(at_s for anchor in anchors for at_s, _ in host.heard[anchor, "ftm"]) < 60
    times_s = [at_s for tag in tags for at_s, _ in host.said[tag, "ftm"]]
    during, after = np.histogram(times_s, [5, 45, 65, 105])[0][::2]
    assert during > 0.9 * after

    model, _ = calibrate(with_distances(pairs, walk.ANCHORS))
    rows = [flat.with_truth(row, host.network) for tag in tags for _, row in host.heard[tag, "ftm"]]
    assert Score.of(predict(rows, model)).own_error_m < 0.6 * Score.of(rows).own_error_m


def test_after_a_goodbye_nothing_is_printed_to_nobody(site):
    host, gateway, tag = site(1, 1)
    host.run(6).gateways = []
    gateway.type(KEEPALIVE + GOODBYE)
    host.network.run(100)
    printed, reader = [], gateway.on_line
    gateway.on_line = printed.append
    host.run(4).gateways, gateway.on_line = [gateway], reader
    assert printed == []
    assert None not in host.run(8).delays_s([tag], since_s=6.2)


def test_doctors_roll_call_leaves_the_round_of_the_anchors_to_the_next(site):
    host, *anchors = site(2, 0)
    host.roll_call = b".abc"
    assert host.run(8).heard[anchors[1], "hello"]
    assert not host.heard[anchors[1], "ftm"]
    host.roll_call = b"abcd"
    assert len(host.run(16).heard[anchors[1], "ftm"]) == 5
