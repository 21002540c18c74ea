"""The kernels that make a class or probabilities of scores."""

from . import Buffer, Table, unrolled


def argmax(x: Table, out: Buffer, count: int) -> None:
    """Find the first of the greatest values."""
    top = x[0]
    out[0] = 0
    for i in unrolled(1, count):
        if x[i] > top:
            top = x[i]
            out[0] = i


def subtract_max(x: Table, out: Buffer, count: int, ceiling: int) -> None:
    """Take the greatest value, or the ceiling, from each."""
    top = x[0]
    for i in range(1, count):
        if x[i] > top:
            top = x[i]
    if top > ceiling:
        top = ceiling
    for i in range(count):
        out[i] = x[i] - top


def normalise(x: Table, out: Buffer, count: int, bits: int) -> None:
    """Divide the values by their sum."""
    total = 0
    for i in range(count):
        total += x[i]
    excess = 0
    while total >> bits:
        total >>= 1
        excess += 1
    for i in range(count):
        out[i] = (x[i] >> excess << bits) // total if total else 0


def coupling(x: Table, out: Buffer, classes: int, pair: Table, bits: int, sweeps: int) -> None:
    """Find, for one class after another, the share that best fits the pairs' probabilities."""
    for t in range(classes):
        out[t] = 0
    for _ in range(sweeps):
        for t in range(classes):
            left = 1 << 2 * bits
            diagonal = 1 << bits
            for j in range(classes):
                if j != t:
                    loss = x[pair[t * classes + j]]
                    if j > t:
                        loss = (1 << bits) - loss
                    diagonal += loss * loss >> bits
                    left -= ((1 << bits) - (loss * ((1 << bits) - loss) >> bits)) * out[j]
                    if left < 0:
                        left = 0
            out[t] = left // diagonal
