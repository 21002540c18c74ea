"""The lines of the paper's tag, for its ROS readers. docs/formats.md describes them."""

import sys

from .console import Console
from .estimator import Estimator, rejection
from .lines import valid_frames
from .session import STATUSES, Session


def write(
    console: Console, mac: str, session: Session, estimator: Estimator, with_own_est: bool
) -> None:
    """The format has no flags, so a session that gives no distance becomes a note.

    The readers pass over a note, as it has no comma.
    """
    stamps_ps = session.stamps_ps
    reason = STATUSES[session.status] if session.status else rejection(estimator.features.values)
    if reason or estimator.own_est_mm is None or not stamps_ps:
        console.note("no_distance", anchor=mac, reason=reason)
        return
    own_est_cm = [(estimator.own_est_mm + 5) // 10] if with_own_est else []
    head = [mac, session.rtt_est_ns, session.rtt_raw_ns, session.dist_est_cm] + own_est_cm
    frames = valid_frames(session)
    sys.stdout.write(",".join([str(value) for value in head + [len(frames)]]))
    for i in frames:  # the whole line has 5 KB, which a small heap may not have in one piece
        frame = (session.rtt_ps[i], session.rssi_dbm[i]) + tuple(stamps_ps[4 * i : 4 * i + 4])
        sys.stdout.write(",%d,%d,%d,%d,%d,%d" % frame)
    sys.stdout.write("\n")
