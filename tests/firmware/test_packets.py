"""The uplink on the test board: the real cipher, 32 bits, and a 64 KB heap."""

import os
import struct
from itertools import count

import pytest
from cryptography.hazmat.primitives.ciphers.aead import AESCCM

from ftmkit.device import bundle
from ftmtag.lines import KEEPALIVE
from ftmtag.records import CHUNK_HEADER, LAST_PART
from support.air import anchor, at
from support.board import DEEP_SLEEP, POWER_ON
from support.hardware import KEY, KEYED


def run_of(start, size):
    return bytes(range(start, start + size))


# Key, nonce, associated data, plaintext, and the ciphertext with its tag.
PUBLISHED = {
    "RFC 3610, packet vector 1": (
        run_of(0xC0, 16),
        bytes.fromhex("00000003020100a0a1a2a3a4a5"),
        run_of(0, 8),
        run_of(8, 23),
        "588c979a61c663d2f066d0c2c0f989806d5f6b61dac38417e8d12cfdf926e0",
    ),
    "RFC 3610, packet vector 2": (
        run_of(0xC0, 16),
        bytes.fromhex("00000004030201a0a1a2a3a4a5"),
        run_of(0, 8),
        run_of(8, 24),
        "72c91a36e135f8cf291ca894085c87e3cc15c439c9e43a3ba091d56e10400916",
    ),
    "NIST SP 800-38C, example 3": (
        run_of(0x40, 16),
        run_of(0x10, 12),
        run_of(0, 20),
        run_of(0x20, 24),
        "e3b201a9f5b71a7a9b1ceaeccd97e70b6176aad9a4428aa5484392fbc1b09951",
    ),
}


def test_the_cipher_gives_the_published_vectors_and_refuses_each_changed_bit(tag):
    with tag({"/main.py": b""}).prompt() as prompt:
        prompt.exec("import _ftm")
        for *inputs, plain, sealed in PUBLISHED.values():
            prompt.exec(f"a = {inputs}; m = bytearray({plain + bytes(8)}); _ftm.seal(*a + [m])")
            assert prompt.eval("bytes(m)").hex() == sealed
            flipped = "bytearray(b ^ (i >> 3 == n) << (i & 7) for n, b in enumerate(m))"
            assert not prompt.eval(f"any(_ftm.unseal(*a + [{flipped}]) for i in range(8 * len(m)))")
            assert prompt.eval("(_ftm.unseal(*a + [m]), bytes(m[:-8]))") == (True, plain)


class Peer:
    """The other end, written from docs/formats.md with another library's cipher."""

    MAC = "02:00:00:00:ee:00"

    def __init__(self, air, board):
        self._air, self._board = air, board

    def put(self, body, key=KEY, mac=MAC, change=lambda packet: packet):
        nonce, associated = os.urandom(13), b"\xf1" + bytes.fromhex(mac.replace(":", ""))
        packet = change(b"\xf1" + nonce + AESCCM(key, 8).encrypt(nonce, body, associated))
        self._air.medium.radio(self._board.mac).put(mac, packet, -50)

    @staticmethod
    def body_of(sender, packet):
        associated = b"\xf1" + bytes.fromhex(sender.replace(":", ""))
        return AESCCM(KEY, 8).decrypt(packet[1:14], packet[14:], associated)

    def acknowledge_all(self):
        """As a gateway. It returns the list of the bodies that it gets."""
        bodies = []

        def reply(sender, to, packet):
            bodies.append(body := self.body_of(sender, packet))
            _, number, stamp = struct.unpack_from("<BQI", body)
            ticket = number + 1 if body[0] == 2 else 10**15
            self.put(struct.pack("<BQIQBHH4s", 3, number, stamp, ticket, 0, 20_000, 0, b"roll"))

        self._air.medium.on_air = reply
        self._air.medium.radio("peer").macs = {0: self.MAC}
        return bodies


@pytest.mark.parametrize("frozen", [True, False], ids=["largest tree", "as files"])
@pytest.mark.parametrize(
    "chosen", [{"timestamps": True}, {"battery": True, "period_s": 600, "battery_pin": 3}], ids=str
)
def test_a_tag_that_reports_fits_the_heap(frozen, chosen, air, tag, largest_tree, models):
    air.access_points = [anchor(i, ssid=b"ftm_%028d" % i, usually=at(10, 63)) for i in range(50)]
    model = largest_tree[1] if frozen else models["linear"]
    chosen = chosen | {"frozen": frozen, "HEAP_GROWS": 0, "rescan_sweeps": 1, "SPEED": 10**4}
    board = tag(bundle.model_files(model, "x86") | KEYED, **chosen)
    board.wait("ftm", 20)  # with a full backlog
    bodies = Peer(air, board).acknowledge_all()
    board.until(lambda: len(board.said("ftm")) > 70 and len(bodies) > 100)
    assert set(board.starts) <= {POWER_ON, DEEP_SLEEP}, board.text[-9:]
    assert {(each["model"], each["uplink"]) for each in board.said("hello")} == {(model.name, "1")}


def test_the_batterys_voltage_is_on_each_line_and_a_pin_with_no_adc_is_named(air, tag):
    air.access_points = [anchor(1)]
    assert tag(battery_pin=3, battery_divider=2.1, ADC_MV=1800).wait("ftm")[0]["battery_v"] == 3.78
    wrong = tag(battery_pin=40)
    assert "battery_v" not in wrong.wait("ftm")[0]
    assert "no_ADC" in wrong.said("hello")[0]["settings_error"]


@pytest.mark.soak
def test_100_000_packets_leak_nothing_in_a_gateway(air, tag):
    """Its heap has 64 KB. Four in ten are refused, and two of those come from ever new MACs."""
    board = tag(KEYED, role="responder", HEAP_GROWS=0, SPEED=10**6)
    board.wait("hello")
    peer, radio, sent, tickets = Peer(air, board), air.medium.radio(board.mac), count(), []
    state = {"packets": 0, "records": 0}

    def on_air(sender, to, packet):
        if to == Peer.MAC:
            tickets[:] = struct.unpack_from("<Q", Peer.body_of(sender, packet), 13)

    def take(plain=radio.take):
        if (packet := plain()) or state["packets"] >= 100_000:
            return packet
        board.type(KEEPALIVE + b"roll")
        if not tickets:
            peer.put(struct.pack("<BQI6sB", 1, next(sent) + 1, 0, bytes(6), 9))
            return b""
        ticket, made_up = tickets.pop(), f"06:00:00:{next(sent).to_bytes(3).hex(':')}"
        for ahead in range(4):
            record = b"note text=x"
            chunk = (
                struct.pack(CHUNK_HEADER, 31, 0, bytes(10), state["records"], LAST_PART) + record
            )
            peer.put(body := struct.pack("<BQI", 2, ticket + ahead, 0) + chunk)
            state["records"] += 1
        peer.put(body, key=bytes(16), mac=made_up)
        peer.put(body, change=lambda packet: packet[:-1])
        peer.put(struct.pack("<BQI", 2, ticket - 99, 0) + chunk)
        peer.put(struct.pack("<BQI6sB", 1, 1, 0, bytes(6), 0), mac="0a" + made_up[2:])
        state["packets"] += 8
        return b""

    air.medium.on_air, radio.take = on_air, take
    board.until(lambda: state["packets"] >= 100_000 or board.starts[1:], patience_s=500)
    assert (board.starts, board.text, radio.overruns) == ([POWER_ON], [], 0)
    assert len(board.said("radio")) > 5000


@pytest.mark.soak
def test_100_000_packets_leak_nothing_in_a_tag(air, tag):
    air.access_points = [anchor(1, usually=at(10, 63, after_ms=0))]
    board = tag(KEYED, frames=64, timestamps=True, HEAP_GROWS=0, SPEED=10**6)
    bodies = Peer(air, board).acknowledge_all()
    board.until(lambda: 2 * len(bodies) >= 100_000 or board.starts[1:], patience_s=500)
    assert (board.starts, board.text) == ([POWER_ON], [])
    c_heap_bytes = [int(request.words[-1]) for request in board.asked("session")]
    assert min(c_heap_bytes[-100:]) == min(c_heap_bytes[100:200]) > 0
