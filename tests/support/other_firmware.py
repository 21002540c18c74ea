"""Made-up output of ESP-IDF's and Arduino's examples, and of the paper's tag."""

MAC, OTHER_MAC = "02:00:00:00:00:0a", "02:00:00:00:00:0b"
TITLES = ("Diag", "RTT", "T1", "T2", "T3", "T4", "RSSI")
# rtt, rssi, t1, t2, t3, t4
FRAMES = [
    (rtt_ps, -60 - i, t1_ps, t1_ps + 7000, t1_ps + 107_000, t1_ps + 100_000 + rtt_ps)
    for i, rtt_ps in enumerate([40_625, 42_188, 43_750, 41_769])
    for t1_ps in [10**12 + i * 10**9]
]
ARDUINO = "FTM Estimate: Distance: 6.00 m, Return Time: 40 ns\r\n"


def driver_session(mac=MAC, at_ms=1000):
    return (
        f"W ({at_ms}) wifi:Starting FTM session with {mac} in 50 mSec\r\n"
        f"W ({at_ms + 1500}) wifi:FTM session ends with 4 valid readings out of 4 readings "
        "received, Avg raw RTT: 42.83 nSec, Avg RSSI: -61\r\n"
    )


def idf_session(mac=MAC, titles=TITLES):
    records = ["FTM Report:", "|" + "".join(f" {title} |" for title in titles)] * bool(titles)
    for token, frame in enumerate(FRAMES if titles else ()):
        cells = dict(zip(("Diag", "RTT", "RSSI", *TITLES[2:6]), (token, *frame), strict=True))
        records.append("|" + "".join(f"{cells[title]:7}  |" for title in titles))
    records.append("Estimated RTT - 40 nSec, Estimated Distance - 6.00 meters")
    return (
        "I (990) ftm_station: Requesting FTM session with Frm Count - 16, Burst Period - 0mSec\r\n"
        + driver_session(mac)
        + "".join(f"I (2510) ftm_station: {record}\r\n" for record in records)
    )


def idf_failure(status):
    return (
        f"W (3000) wifi:Starting FTM session with {MAC} in 50 mSec\r\n"
        f"I (4000) ftm_station: FTM procedure with Peer({MAC}) failed! (Status - {status})\r\n"
        "E (4010) ftm_station: FTM procedure failed!\r\n"
    )


def paper_line(own_est_cm=None, count=None):
    head = [MAC, 40, 42, 600, *[own_est_cm] * (own_est_cm is not None), count or len(FRAMES)]
    return ",".join(map(str, head + [value for frame in FRAMES for value in frame])) + "\r\n"
