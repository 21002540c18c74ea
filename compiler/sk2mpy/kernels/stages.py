"""One kernel for each stage of the integer form."""

from . import _SIGN, ptr8, ptr16, ptr32


def _rescale(x: ptr32, out: ptr32, count: int, table: ptr32) -> None:
    # table: low, high, up and down for each input
    for i in range(count):
        row = i << 2
        low = table[row] << _SIGN >> _SIGN
        high = table[row + 1] << _SIGN >> _SIGN
        value = x[i] << _SIGN >> _SIGN
        if value < low:
            value = low
        elif value > high:
            value = high
        out[i] = (value - low) << table[row + 2] >> table[row + 3]


def _dense(
    x: ptr32, out: ptr32, n_in: int, n_out: int, weights: ptr16, table: ptr32, relu: int
) -> None:
    # weights: row by row, plus 32768, as ptr16 is unsigned. table: bias and shift for each row
    at = 0
    for j in range(n_out):
        total = table[j << 1] << _SIGN >> _SIGN
        for i in range(n_in):
            total += (weights[at] - 32768) * x[i]
            at += 1
        if relu and total < 0:
            total = 0
        out[j] = total >> table[(j << 1) + 1]


def _tree(x: ptr32, out: ptr32, feature: ptr8, right: ptr16, value: ptr32) -> None:
    # Nodes are in pre-order, and a leaf has no right child.
    node = 0
    while right[node]:
        if x[feature[node]] << _SIGN >> _SIGN <= value[node] << _SIGN >> _SIGN:
            node += 1
        else:
            node = right[node]
    out[0] = value[node]
