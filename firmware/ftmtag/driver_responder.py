"""The driver as a responder. It is a module of its own so that a tag's heap need not hold it."""

import os
from binascii import hexlify
from collections import namedtuple

import network

from . import NAME_PREFIX
from .driver import _ftm, access_point, mac_of, station, stop  # type: ignore[attr-defined]

Responder = namedtuple("Responder", ("name", "mac", "channel", "bandwidth_mhz"))


def start(name: str, channel: int, bandwidth_mhz: int, offset_cm: int) -> Responder:
    """Stop Wi-Fi, and start it as a responder that nobody can join. Ranging needs no joining."""
    name = name or mac_of(access_point()).replace(":", "").upper()
    ssid = name if name.startswith(NAME_PREFIX) else NAME_PREFIX + name
    station().active(True)  # the random numbers are true ones only while the radio is on
    key = hexlify(os.urandom(24))
    stop()
    _ftm.configure_responder(ssid, key, channel, bandwidth_mhz)
    access_point().active(True)
    _ftm.set_bandwidth(network.AP_IF, bandwidth_mhz)
    _ftm.set_offset(offset_cm)
    return Responder(ssid, mac_of(access_point()), *check())


def check() -> tuple[int, int]:
    """Its channel and bandwidth. Unless it is on, secured and responding, stop it and raise."""
    is_wpa2, is_responder, channel, bandwidth_mhz = _ftm.responder_state()
    for is_ok, fault in (
        (is_wpa2, "it is not secured with WPA2"),
        (is_responder, "its responder flag is not set"),
        (access_point().active(), "it is off"),
    ):
        if not is_ok:
            stop()
            raise OSError(fault)
    return channel, bandwidth_mhz
