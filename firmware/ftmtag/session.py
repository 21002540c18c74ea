"""What the radio measured in one FTM session."""

from array import array

MAX_FRAMES = 64

# The driver's status codes, in its order, and then the firmware's own.
STATUSES = (
    "ok",
    "unsupported",
    "conf_rejected",
    "no_response",
    "fail",
    "no_valid_msmt",
    "user_term",
    "timeout",
    "start_failed",
)
OK = 0
CONF_REJECTED = 2
FAIL = 4
NO_VALID_MSMT = 5
USER_TERM = 6
TIMEOUT = 7
START_FAILED = 8


class Session:
    """One buffer, filled again for every session. A value that is not known is None."""

    def __init__(self, timestamps: bool = False) -> None:
        self.status = OK
        self.bandwidth_mhz: int | None = None
        self.rtt_raw_ns: int | None = None
        self.rtt_est_ns: int | None = None
        self.dist_est_cm: int | None = None
        self.rtt_count = 0
        self.rtt_ps = array("I", bytes(4 * MAX_FRAMES))
        self.rssi_count = 0  # rtt_count, or 0 where the frames carry no RSSI
        self.rssi_dbm = array("b", bytes(MAX_FRAMES))
        self.mean_rssi_cdbm: int | None = None  # read only where the frames carry no RSSI
        # t1 to t4 of each frame in turn
        self.stamps_ps = array("Q", bytes(32 * MAX_FRAMES)) if timestamps else None
