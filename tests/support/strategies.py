from hypothesis import strategies as st

from . import UINT32_MAX, row_of

_EDGES_PS = [0, 1, 2**24 - 1, 2**24, 2**30, 2**31 - 1, 2**31, UINT32_MAX]
_RTT_PS = st.sampled_from(_EDGES_PS) | st.integers(0, 400_000) | st.integers(0, UINT32_MAX)
_WORD = st.sampled_from([0, 16_777, 251_500, UINT32_MAX]) | st.integers(0, 2000)


@st.composite
def extreme_rows(draw):
    """Anything that the driver's types can hold."""
    count = draw(st.sampled_from([0, 1, 4, 64]) | st.integers(0, 64))
    rtt_ps = draw(st.lists(_RTT_PS, min_size=count, max_size=count))
    rssi_dbm = draw(st.lists(st.integers(-128, 127), min_size=count, max_size=count))
    return row_of(rtt_ps, rssi_dbm, rtt_raw_ns=draw(_WORD), dist_est_m=draw(_WORD) / 100)


CORNER_ROWS = [
    row_of([rtt_ps] * count, rssi_dbm, rtt_raw_ns=word, dist_est_m=word / 100)
    for count in (0, 1, 64)
    for rtt_ps in _EDGES_PS
    for rssi_dbm, word in ((-128, UINT32_MAX), (-60, 16_777), (127, 0))
] + [row_of([1] * 20 + [2**24 - 1] * 44), row_of([1, 2**24 - 1, 2**24 - 1, 2**24 - 1])]
