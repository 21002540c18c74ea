"""Made-up channel state, in the files that receivers write."""

import struct

import numpy as np

SENDER = "1a:00:00:00:00:01"
INTEL_SUBCARRIERS = {
    20: np.array([*range(-28, 0, 2), *range(-1, 28, 2), 28]),
    40: np.array(range(-58, 59, 4)),
}
ESP32_SUBCARRIERS = np.array([*range(-26, 0), *range(1, 27)])
ESP_CSI_HEADER = (
    "type,id,mac,rssi,rate,sig_mode,mcs,bandwidth,smoothing,not_sounding,aggregation,stbc,"
    "fec_coding,sgi,noise_floor,ampdu_cnt,channel,secondary_channel,local_timestamp,ant,sig_len,"
    "rx_state,len,first_word,data\n"
)


def eight_bits(csi):
    """One packet, as large as fits."""
    return np.round(csi * 127 / (max(abs(csi.real).max(), abs(csi.imag).max()) or 1))


def intel_record(csi, rssi_dbm=-50, clock_us=0, ports=(2, 0, 1), mhz=20, noise_dbm=-92):
    """`csi` is [port, 30] or [port, 30, stream]. `ports` has the port of each receiver chain."""
    csi = eight_bits(np.atleast_3d(csi)[list(ports)])
    chains, _, streams = csi.shape
    bits, at = 0, 0
    for subcarrier in csi.transpose(1, 0, 2):
        at += 3
        for value in subcarrier.ravel():
            bits |= (int(value.real) & 255 | (int(value.imag) & 255) << 8) << at
            at += 16
    size = 60 * chains * streams + 12
    levels = [40 * (port in ports) for port in range(3)]
    gain = round(40 + 10 * np.log10(chains) - 44 - rssi_dbm)
    order = sum(port << 2 * chain for chain, port in enumerate(ports))
    rate = 0x101 | 0x800 * (mhz == 40)
    fields = clock_us % 2**32, 0, chains, streams, *levels, noise_dbm, gain, order, size, rate
    body = b"\xbb" + struct.pack("<IH2x5BbBBHH", *fields) + bits.to_bytes(size, "little")
    return len(body).to_bytes(2) + body


def write_intel(path, csi, rssi_dbm=-50, **options):
    """`csi` is [packet, 3, 30], 1 ms apart. It is read back at `rssi_dbm`, one or one a packet."""
    levels = np.broadcast_to(rssi_dbm, len(csi))
    path.write_bytes(
        b"".join(intel_record(h, levels[i], 1000 * i, **options) for i, h in enumerate(csi))
    )
    return path


def esp32_line(
    csi, rssi_dbm=-50, clock_us=0, mac=SENDER, channel=6, secondary=0, first_word=0, tool=False
):
    """`csi` has the 52 ESP32_SUBCARRIERS. The line is esp-csi's, or the ESP32 CSI Tool's."""
    field = np.zeros(64, complex)
    field[ESP32_SUBCARRIERS + 32 * bool(secondary)] = eight_bits(np.ravel(csi))
    if first_word or tool:
        field[:2] = -80 + 83j, 4j
    radio = f"{mac},{rssi_dbm},11,1,0,0,1,1,0,0,0,0,-96,0,{channel},{secondary},{clock_us},0,83,0"
    if tool:
        return f"CSI_DATA,STA,{radio},0,{clock_us / 1e6},256,[{_numbers(field, ' ')} ]\n"
    return f'CSI_DATA,7,{radio},128,{first_word},"[{_numbers(field, ",")}]"\n'


def short_line(field, rssi_dbm=-50, clock_us=0, channel=11):
    """esp-csi's line on a C5 or C6. `field` is the whole buffer, with its empty subcarriers."""
    radio = f"{SENDER},{rssi_dbm},11,159,22,5,{channel},{clock_us},47,0"
    return f'CSI_DATA,7,{radio},{2 * len(field)},0,"[{_numbers(eight_bits(field), ",")}]"\n'


def write_esp_csi(path, csi, **options):
    """`csi` is [packet, 52] or [packet, 1, 52], 10 ms apart."""
    lines = [esp32_line(h, clock_us=10_000 * i, **options) for i, h in enumerate(csi)]
    path.write_text(ESP_CSI_HEADER * (not options.get("tool")) + "".join(lines))
    return path


def write_esp32_tool(path, csi, **options):
    return write_esp_csi(path, csi, tool=True, **options)


def _numbers(field, separator):
    return separator.join(str(int(part)) for value in field for part in (value.imag, value.real))
