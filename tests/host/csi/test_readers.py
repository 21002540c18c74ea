"""The readers of channel state, on made-up files and on real ones."""

import csv
import io
import sys
import zipfile
from dataclasses import replace

import csiread
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from ftmkit.csi.capture import LIGHT_M_S, Capture, line_of
from ftmkit.csi.readers import (
    Setup,
    capture_files,
    is_capture,
    read_antennas,
    read_capture,
    write_capture,
)
from ftmkit.errors import UserError
from support.csi_files import (
    ESP32_SUBCARRIERS,
    ESP_CSI_HEADER,
    INTEL_SUBCARRIERS,
    SENDER,
    esp32_line,
    intel_record,
    short_line,
    write_esp32_tool,
    write_esp_csi,
    write_intel,
)

CUT = "cut short or garbled"
OTHER = "of another shape or channel than most"
FRAME = b"\x00\x21\xc1" + bytes(range(32))  # a record that is not channel state


def noise(*shape):
    return np.exp(2j * np.pi * np.random.default_rng(1).random(shape))


def assert_scaled(capture, csi, rssi_dbm=-50):
    """`csi` at that total power, within what 8 bits and a whole number of dB allow."""
    csi = np.reshape(csi, capture.csi.shape)
    power = (abs(capture.csi) ** 2).mean(axis=2).sum(axis=1)
    assert_allclose(10 * np.log10(power), rssi_dbm, atol=0.5)
    assert_allclose(capture.csi / np.sqrt(power / csi.shape[1])[:, None, None], csi, atol=0.01)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "capture"


@pytest.fixture
def read(path):
    def read(content, **setup):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_capture(path, Setup(**setup))

    return read


def saved(save, *arrays, **named):
    save(file := io.BytesIO(), *arrays, **named)
    return file.getvalue()


# Intel 5300


def test_an_intel_log_is_read_by_port_at_its_rssi(path):
    csi = noise(3, 3, 30)
    capture = read_capture(write_intel(path, csi, rssi_dbm=[-50, -56, -44]))
    assert_scaled(capture, csi, [-50, -56, -44])
    assert_allclose(capture.offsets_hz, INTEL_SUBCARRIERS[20] * 312_500)
    assert_allclose(capture.antennas_m, line_of(3, LIGHT_M_S / 5.32e9 / 2))
    assert_allclose(capture.times_s, [0, 0.001, 0.002])
    assert (capture.name, capture.carrier_hz, capture.dropped) == (str(path), 5.32e9, {})


def test_neither_the_reported_noise_nor_the_clocks_wrap_shows(read):
    [csi] = noise(1, 3, 30)
    first = intel_record(csi, clock_us=2**32 - 400, noise_dbm=-127)
    capture = read(first + intel_record(csi, clock_us=600, noise_dbm=-70, ports=(1, 2, 0)))
    assert_allclose(capture.csi[0], capture.csi[1])
    assert np.diff(capture.times_s) == pytest.approx(0.001)


@pytest.mark.parametrize("ports", [(2, 0), (1, 2), (1,)])
def test_fewer_chains_keep_the_places_of_their_ports(path, ports):
    csi, used = noise(2, 3, 30), sorted(ports)
    capture = read_capture(write_intel(path, csi, ports=ports), Setup(2.437e9, spacing_m=0.05))
    assert_scaled(capture, csi[:, used])
    assert_allclose(capture.antennas_m, line_of(3, 0.05)[used])
    again = read_capture(path, Setup(capture.carrier_hz, antennas_m=capture.antennas_m))
    assert_array_equal(again.antennas_m, capture.antennas_m)


def test_the_first_stream_of_the_commonest_shape_is_taken(read):
    csi = noise(2, 3, 30, 3)
    capture = read(intel_record(csi[0, ..., 0]) + b"".join(map(intel_record, csi)))
    assert_scaled(capture, csi[..., 0])
    assert capture.dropped == {OTHER: 1}


@pytest.mark.parametrize("turn", [1, 1j])
def test_40_mhz_has_no_step_in_the_middle(path, turn):
    offsets_hz = INTEL_SUBCARRIERS[40] * 312_500
    csi = noise(2, 3, 1) * np.exp(-2j * np.pi * offsets_hz * 200e-9)
    capture = read_capture(write_intel(path, csi * np.where(offsets_hz > 0, turn, 1), mhz=40))
    assert_scaled(capture, csi)
    assert_allclose(capture.offsets_hz, offsets_hz)


@pytest.mark.parametrize("between", [b"", FRAME], ids=["alone", "among frames"])
def test_every_cut_of_an_intel_log_leaves_its_whole_packets(read, between):
    records = [between + intel_record(csi, ports=(0,)) for csi in noise(3, 3, 30)]
    data, size = b"".join(records), len(records[0])
    whole = read(data).csi
    for cut in range(size):
        with pytest.raises(UserError, match=r"no complete packet|is empty"):
            read(data[:cut])
        capture = read(data[: 2 * size + cut])
        assert np.array_equal(capture.csi, whole[:2])
        assert capture.dropped == ({} if cut in (0, len(between)) else {CUT: 1})
        assert np.array_equal(read(data[cut:]).csi, whole[cut > len(between) :])


def test_damage_in_the_middle_never_gives_a_false_packet(read, caplog):
    data = b"".join(intel_record(csi, clock_us=i) for i, csi in enumerate(noise(6, 3, 30)))
    whole, random = read(data).csi, np.random.default_rng(2)
    for _ in range(100):
        at, lost = random.integers(240, 640), random.integers(1, 200)
        junk = random.bytes(random.choice([0, lost + 9]))
        capture = read(data[:at] + junk + data[at + lost :])
        kept = np.round(capture.times_s * 1e6).astype(int)
        assert {0, 4, 5} <= {*kept}
        assert CUT in capture.dropped
        assert np.array_equal(capture.csi, whole[kept])
    assert len(caplog.records) == 100
    assert caplog.messages[0].endswith(f"packets, dropped 1 {CUT}.")


def test_impossible_ports_and_empty_packets_are_dropped(read):
    good = intel_record(noise(3, 30))
    bad = [good[:18] + bytes([order]) + good[19:] for order in (0b111001, 0b000001)]
    capture = read(b"".join([*bad, good, intel_record(np.zeros((3, 30), complex))]))
    assert (len(capture.csi), len(capture.times_s)) == (1, 1)
    assert capture.dropped == {CUT: 2, "with only zeros": 1}


@pytest.mark.parametrize("name", ["sample_0x1_ap.dat", "sample_0x5_64_3000.dat"])
def test_a_real_intel_log_is_what_csiread_finds(dataset, name):
    path = dataset("csiread-samples") / "5300/dataset" / name
    theirs = csiread.Intel(str(path), if_report=False)
    theirs.read()
    capture, raw = read_capture(path), theirs.csi[..., 0].transpose(0, 2, 1)
    scale = 10 ** (theirs.get_total_rss() / 10) / (abs(raw) ** 2).mean(axis=2).sum(axis=1)
    assert_allclose(capture.csi, raw * np.sqrt(scale)[:, None, None])
    assert_allclose(capture.times_s, theirs.timestamp_low / 1e6)
    assert not capture.dropped


def test_without_csiread_the_extra_is_named(path, monkeypatch):
    monkeypatch.setitem(sys.modules, "csiread", None)
    assert len(read_capture(write_esp_csi(path, noise(2, 52))).csi) == 2
    for write, csi in ((write_intel, noise(1, 3, 30)), (write_esp32_tool, noise(1, 52))):
        with pytest.raises(UserError, match=r"pip install '\.\[csi\]'"):
            read_capture(write(path, csi))


# ESP32


@pytest.mark.parametrize(
    ("options", "lost"),
    [
        ({}, []),
        ({"first_word": 1}, [-1, 1]),
        ({"first_word": 1, "secondary": 2}, []),
        ({"tool": True}, [-1, 1]),
        ({"tool": True, "secondary": 1}, []),
    ],
)
def test_esp32_lines_give_their_valid_subcarriers_rising(path, options, lost):
    csi, valid = noise(3, 52), ~np.isin(ESP32_SUBCARRIERS, lost)
    capture = read_capture(write_esp_csi(path, csi, rssi_dbm=-61, **options))
    assert_scaled(capture, csi[:, valid], -61)
    assert_allclose(capture.frequencies_hz, 2.437e9 + ESP32_SUBCARRIERS[valid] * 312_500)
    assert_allclose(capture.times_s, [0, 0.01, 0.02])
    assert_array_equal(capture.antennas_m, [[0, 0, 0]])


@pytest.mark.parametrize(
    ("size", "edge", "channel", "given_hz", "carrier_hz"),
    [
        (57, 28, 149, None, 5.745e9),
        (64, 26, 14, None, 2.484e9),
        (128, 58, 11, None, 2.452e9),
        (117, 58, 1, None, 2.422e9),
        (117, 58, 6, 2.447e9, 2.447e9),
        (117, 58, 36, None, 5.19e9),
        (117, 58, 153, None, 5.755e9),
    ],
)
def test_the_short_lines_of_the_c5_and_c6(read, size, edge, channel, given_hz, carrier_hz):
    subcarriers, csi, is_wide = np.arange(size) - size // 2, noise(size), edge == 58
    used = (abs(subcarriers) > is_wide) & (abs(subcarriers) <= edge)
    sent = csi * used * np.where(is_wide & (subcarriers > 0), 1j, 1)
    capture = read(short_line(sent, channel=channel), carrier_hz=given_hz)
    assert_scaled(capture, csi[used])
    assert_allclose(capture.frequencies_hz, carrier_hz + subcarriers[used] * 312_500)


def test_a_field_of_unknown_layout_is_refused(read):
    two_narrow = noise(128) * (abs(np.arange(128) % 64 - 32) <= 28)
    for field in (two_narrow, noise(26)):
        with pytest.raises(UserError, match="1 with subcarriers in an unknown layout"):
            read(short_line(field))


def for_a_spreadsheet(text):
    """Every cell in quotes, with semicolons between and decimal commas."""
    rows = csv.reader(text.splitlines())
    return "".join('"' + '";"'.join(row).replace(".", ",") + '"\n' for row in rows)


@pytest.mark.parametrize("tool", [False, True])
@pytest.mark.parametrize(
    "changed",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace("CSI", "I (31) wifi: up\n[12:00:01.5] \x1b[0;32mCSI"),
        for_a_spreadsheet,
    ],
    ids=["powershell", "cr", "terminal", "spreadsheet"],
)
def test_lines_as_users_save_them(read, changed, tool):
    text = "".join(esp32_line(csi, tool=tool) for csi in noise(2, 52))
    capture = read(changed(text))
    assert_array_equal(capture.csi, read(text).csi)
    assert not capture.dropped


@pytest.mark.parametrize("tool", [False, True])
def test_a_line_cut_anywhere_is_dropped_and_counted(read, tool):
    first, second = (esp32_line(csi, tool=tool) for csi in noise(2, 52))
    ends = range(len("CSI_DATA"), first.index("]"))
    cuts = [first[:end] + second for end in ends] + [first[40:], first[:200] + first[220:]]
    capture = read("".join(cuts))
    assert (capture.csi == read(second).csi).all()
    assert (len(capture.csi), capture.dropped) == (len(ends), {CUT: len(cuts)})


def test_lines_with_other_columns_are_explained(read):
    with pytest.raises(UserError, match="their columns or numbers are not as esp-csi"):
        read(esp32_line(noise(52)).replace(SENDER, f"{SENDER},{SENDER}"))


def test_another_channel_and_a_garbled_rssi_are_dropped(read):
    odd = [{"channel": 11}, {}, {"rssi_dbm": -5}, {}, {"channel": 0}]
    capture = read(ESP_CSI_HEADER + "".join(esp32_line(noise(52), **each) for each in odd))
    assert (len(capture.csi), capture.carrier_hz) == (2, 2.437e9)
    assert capture.dropped == {CUT: 1, OTHER: 1, "with an RSSI over 30 dB from the median": 1}


def test_one_of_several_transmitters_must_be_chosen(read):
    csi, other = noise(3, 52), "aa:bb:cc:00:00:02"
    text = esp32_line(csi[0], mac=other) + esp32_line(csi[1]) + esp32_line(csi[2])
    with pytest.raises(UserError, match=rf"`transmitter`: {SENDER} \(2\), {other} \(1\)"):
        read(text)
    with pytest.raises(UserError, match="no packet from 00:00:00:00:00:00"):
        read(text, transmitter="00:00:00:00:00:00")
    assert_scaled(read(text, transmitter="AA-BB-CC-00-00-02"), csi[0])


@pytest.mark.parametrize(
    ("name", "file", "count", "carrier_hz"),
    [
        ("esp32-csi", "2,3.csv", 712, 2.417e9),
        ("csiread-samples", "esp32/dataset/example_csi.csv", 13, 2.412e9),
    ],
)
def test_real_esp32_lines_are_smooth_over_frequency(dataset, name, file, count, carrier_hz):
    capture = read_capture(dataset(name) / file)
    assert (capture.csi.shape, capture.carrier_hz) == ((count, 1, 52), carrier_hz)
    in_order, halves_swapped = (
        np.median(abs(np.diff(np.roll(capture.csi, shift, axis=2))), axis=0).max()
        for shift in (0, 26)
    )
    assert in_order < halves_swapped / 2
    assert 0 < np.median(np.diff(capture.times_s)) < 0.1


def test_real_lines_of_the_tool_are_what_csiread_finds(dataset):
    path = dataset("csiread-samples") / "esp32/dataset/example_csi.csv"
    theirs = csiread.ESP32(str(path), if_report=False)
    theirs.read()
    raw = theirs.csi[:, ESP32_SUBCARRIERS + 32]
    scale = 10 ** (theirs.rssi / 10) / (abs(raw) ** 2).mean(axis=1)
    assert_allclose(read_capture(path).csi[:, 0], raw * np.sqrt(scale)[:, None])


# NumPy's files


def test_a_real_sample_of_ku_leuven_finds_its_antennas(dataset):
    folder = dataset("kul-mamimo")
    files = capture_files([folder])
    capture = read_capture(files[-1])
    assert len(files) == 17
    assert_array_equal(capture.csi[0], np.load(files[-1]))
    assert_allclose(capture.antennas_m[[0, 63]], [[-0.175, 0, 1.28], [0.315, 0, 0.79]])
    assert (capture.carrier_hz, *{*np.diff(capture.frequencies_hz)}) == (2.61e9, 200e3)
    with pytest.raises(UserError, match=r"antenna 1 at \[-0.175, 0.0, 1.28\] m, but `antennas_m`"):
        read_capture(files[-1], Setup(antennas_m=capture.antennas_m + [1, 0, 0] * np.eye(64, 1)))


def test_another_array_needs_a_setup(read):
    csi = noise(3, 2, 8)
    csi[1, 0, 0] = np.nan
    data = saved(np.save, csi)
    with pytest.raises(UserError, match="Give `carrier` GHZ and `bandwidth` MHZ"):
        read(data, carrier_hz=3e9)
    with pytest.raises(UserError, match="Give `antennas_m` FILE"):
        read(data, carrier_hz=3e9, bandwidth_hz=8e6)
    with pytest.raises(UserError, match="one array to a file"):
        read(data + data)
    capture = read(data, carrier_hz=3e9, bandwidth_hz=8e6, spacing_m=0.05)
    assert_array_equal(capture.csi, csi[::2])
    assert_allclose(capture.offsets_hz, 1e6 * np.arange(-3.5, 4))
    assert capture.dropped == {"with values that are not finite": 1}


OWN = {
    "csi": noise(2, 8),
    "frequencies_hz": 5e9 + 1e6 * np.arange(8),
    "antennas_m": line_of(2, 0.03),
}


def test_a_capture_survives_its_own_file(path, read):
    plain = read(saved(np.savez_compressed, **OWN))
    assert_array_equal(plain.csi, [OWN["csi"]])
    assert plain.times_s is plain.switch is None
    capture = replace(plain, times_s=np.array([4.5]), switch=np.array([0, 1]))
    write_capture(capture, path)
    again = read_capture(path, Setup(5.003e9, 8e6, 0.03, OWN["antennas_m"]))
    for key in (*OWN, "times_s", "switch"):
        assert_array_equal(getattr(again, key), getattr(capture, key))
    assert np.load(path)["version"] == 1
    assert {file.name for file in path.parent.iterdir()} == {path.name, ".ftmkit-backups"}


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"version": 2}, "version 2.*Update ftmkit"),
        ({"csi": np.ones((2, 3))}, "must be complex"),
        ({"csi": np.zeros((2, 8), complex)}, "all zeros"),
        ({"csi": np.array([{}])}, "other than numbers"),
        ({"csi": noise(3, 2)}, r"frequencies_hz has the shape \(8,\) and must have \(2,\)"),
        ({"frequencies_hz": OWN["frequencies_hz"] / 1e9}, "be in hertz"),
        ({"frequencies_hz": 5e9 + 1e6 * np.r_[:4, 90:94]}, "wide gaps"),
        ({"csi": noise(2, 4), "frequencies_hz": 5e9 + 1e6 * np.arange(4)}, "8 to 1,024"),
        ({"frequencies_hz": OWN["frequencies_hz"][::-1]}, "must rise"),
        ({"antennas_m": np.zeros((2, 3))}, "two antennas in one place"),
        ({"csi": OWN["csi"] * 1e200}, "Scale them"),
        ({"csi": OWN["csi"] * 1e-200}, "Scale them"),
        ({"times_s": [np.nan]}, "finite"),
        ({"switch": [0, 0.5]}, "whole numbers"),
        ({"antennas_m": None}, "lacks antennas_m"),
    ],
)
def test_a_wrong_archive_is_explained(read, change, said):
    members = {key: value for key, value in (OWN | change).items() if value is not None}
    with pytest.raises(UserError, match=said):
        read(saved(np.savez, **members))


@pytest.mark.parametrize("data", [saved(np.save, noise(2, 3)), saved(np.savez, **OWN)], ids=len)
def test_a_cut_file_of_numpys_is_an_error(read, data):
    for cut in range(1, len(data), 1 + len(data) // 200):
        with pytest.raises(UserError, match=r"cut short or damaged|no complete packet"):
            read(data[:cut])


def test_a_changed_byte_of_an_archive_never_changes_the_capture(read):
    data = saved(np.savez_compressed, **OWN)
    for at in range(0, len(data), 7):
        try:
            capture = read(data[:at] + bytes([data[at] ^ 0x5B]) + data[at + 1 :])
        except UserError:
            continue
        assert np.array_equal(capture.csi[0], OWN["csi"])


def test_what_is_over_a_limit_is_refused_unread(read, path):
    declared = {"descr": "<c16", "fortran_order": False, "shape": (10**9, 64, 100)}
    header = saved(np.lib.format.write_array_header_1_0, declared)
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as members:
        members.writestr("csi.npy", header)
    for data in (header, archive.getvalue()):
        with pytest.raises(UserError, match="over the limit of 25,000,000 values"):
            read(data)
    with write_intel(path, noise(1, 3, 30)).open("ab") as file:
        file.truncate(50_000_001)
    with pytest.raises(UserError, match="over the limit of 50 MB"):
        read_capture(path)
    huge = Capture(np.broadcast_to(1j, (10**7, 2, 3)), OWN["frequencies_hz"], OWN["antennas_m"])
    with pytest.raises(UserError, match="over the limit"):
        write_capture(huge, path)


# Setups, antennas and folders


@pytest.mark.parametrize(
    ("setup", "said"),
    [
        ({"carrier_hz": 5320e9}, "`carrier` 5320 .* in GHz"),
        ({"carrier_hz": np.nan}, "`carrier` nan"),
        ({"bandwidth_hz": 0}, "`bandwidth` 0"),
        ({"spacing_m": 28}, "`spacing_m` 28 .* in metres"),
        ({"spacing_m": -0.028}, "`spacing_m` -0.028"),
        ({"antennas_m": np.ones((3, 2))}, "x, y and z"),
        ({"transmitter": "router"}, "not a MAC"),
    ],
)
def test_an_absurd_setup_is_refused(setup, said):
    with pytest.raises(UserError, match=said):
        Setup(**setup)


@pytest.mark.parametrize(
    ("kind", "setup", "said"),
    [
        ("intel", {"spacing_m": 0.03}, "Give `carrier`"),
        ("intel", {"bandwidth_hz": 40e6}, "20 MHz wide, but `bandwidth` says 40"),
        ("intel", {"carrier_hz": 5e9, "antennas_m": line_of(4, 0.03)}, "number 3, but .* has 4"),
        ("intel", {"transmitter": SENDER}, "Leave out `transmitter`"),
        ("esp32", {"carrier_hz": 2.442e9}, "2.437 GHz, but `carrier` or the calibration .* 2.442"),
        ("own", {"spacing_m": 0.06}, "0.03 m apart, but `spacing_m` says 0.06"),
    ],
)
def test_a_setup_must_fit_the_file(read, kind, setup, said):
    files = {
        "intel": intel_record(noise(3, 30)),
        "esp32": esp32_line(noise(52)),
        "own": saved(np.savez, **OWN),
    }
    with pytest.raises(UserError, match=said):
        read(files[kind], **setup)


def test_antennas_come_in_metres_from_a_table_or_an_array(path):
    path.write_text("x_m;y_m\n0;0\n0,03;0,01\n")
    assert_allclose(read_antennas(path), [[0, 0, 0], [0.03, 0.01, 0]])
    path.write_bytes(saved(np.save, [[0, 0, 1000], [70, 0, 1000]]))
    assert_allclose(read_antennas(path), [[0, 0, 1], [0.07, 0, 1]])
    for wrong in (saved(np.save, line_of(3, 0.03)), b"x_m,y_m\n0,0\n28,0\n"):
        path.write_bytes(wrong)
        with pytest.raises(UserError, match=r"millimetres|Check the unit"):
            read_antennas(path)


def test_a_folder_gives_its_captures_and_nothing_else(tmp_path):
    for folder in ("b", ".hidden", "none"):
        (tmp_path / folder).mkdir()
    first = write_esp_csi(tmp_path / "a.dat", noise(1, 52))
    second, _, hidden = (
        write_intel(tmp_path / name, noise(1, 3, 30)) for name in ("b/c.csv", ".hidden/d", ".e")
    )
    np.save(tmp_path / "none/antenna_positions.npy", line_of(3, 70))
    np.savez(tmp_path / "none/other.npz", frequencies_hz=[1])
    (tmp_path / "none/README").write_text("Lines start with CSI_DATA, and so on.")
    (tmp_path / "none/noise").write_bytes(np.random.default_rng(3).bytes(50_000))
    assert capture_files([hidden, tmp_path]) == [hidden, first, second]
    assert not is_capture(tmp_path / "absent")
    with pytest.raises(UserError, match="There is no capture in"):
        capture_files([tmp_path / "none"])
    with pytest.raises(UserError, match="does not exist"):
        read_capture(tmp_path / "absent")
