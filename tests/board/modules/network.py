from binascii import unhexlify

import _chip

STA_IF, AP_IF = 0, 1


class WLAN:
    def __init__(self, interface):
        self._interface = interface

    def active(self, on=None):
        bit = 1 << self._interface
        if on is not None:
            _chip.wifi_mode(_chip.wifi_mode() & ~bit | bit * on)
        return bool(_chip.wifi_mode() & bit)

    def config(self, name=None, channel=None):
        if name != "mac":
            return _chip.ask("channel %d" % (channel or 0))[0]
        mac = int(_chip.setting("MAC"), 16) + self._interface
        return unhexlify("%012x" % mac)

    def connect(self, ssid, key):
        _chip.ask("connect")

    def disconnect(self):
        if not _chip.wifi_mode():
            raise OSError("Wifi Not Started")
        _chip.ask("disconnect")

    def scan(self):
        records = []
        _chip.ftm.scan(0, lambda *record: records.append(record[:4] + (3, False)))
        return records
