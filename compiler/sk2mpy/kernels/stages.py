"""One kernel for each stage of the integer form. It reads `x` and fills `out`."""

from . import Buffer, Table, hot, unrolled


def columns(x: Table, out: Buffer, count: int, source: Table, fill: Table, missing: int) -> None:
    """Take the inputs that the model uses, and fill in those that are missing."""
    for i in unrolled(count):
        value = x[source[i]]
        out[i] = fill[i] if value == missing else value


def products(
    x: Table,
    out: Buffer,
    count: int,
    size: int,
    centre: Table,
    left: Table,
    right: Table,
    shift: Table,
) -> None:
    """Centre the values, and append the products of earlier ones."""
    for i in unrolled(count):
        out[i] = x[i] - centre[i]
    for j in unrolled(size):
        out[j + count] = out[left[j]] * out[right[j]] >> shift[j]


def rescale(
    x: Table, out: Buffer, count: int, low: Table, high: Table, up: Table, down: Table
) -> None:
    """Hold each value within its range, and bring it to scale."""
    for i in unrolled(count):
        value = x[i]
        if value < low[i]:
            value = low[i]
        elif value > high[i]:
            value = high[i]
        out[i] = value - low[i] << up[i] >> down[i]


def dense(
    x: Table,
    out: Buffer,
    count: int,
    rows: int,
    weights: Table,
    bias: Table,
    shift: Table,
    relu: int,
) -> None:
    """A weighted sum for each row."""
    for j in range(rows):
        total = bias[j]
        at = j * count
        for i in unrolled(count):
            total += weights[at + i] * x[i]
        if relu and total < 0:
            total = 0
        out[j] = total >> shift[j]


def hinges(
    x: Table,
    out: Buffer,
    count: int,
    size: int,
    ends: Table,
    weights: Table,
    bias: Table,
    shift: int,
    start: int,
    down: int,
) -> None:
    """Sum the ReLU units that lower the answer, negate that, and add those that raise it."""
    total = 0
    j = 0
    for side in range(2):
        total = -total
        end = ends[side]
        while j < end:
            value = bias[j]
            for i in hot(count):
                value += weights[j + i * size] * x[i]
            if value > 0:
                total += value >> shift
            j += 1
    out[0] = total + start >> down


def curve(
    x: Table, out: Buffer, count: int, lines: Table, stride: int, bits: int, top: int
) -> None:
    """Send each value through a broken line."""
    for i in range(count):
        value = x[i]
        if value < 0:
            value = 0
        elif value > top:
            value = top
        at = i * stride + (value >> bits)
        below = lines[at]
        out[i] = below + ((lines[at + 1] - below) * (value & (1 << bits) - 1) >> bits)


def grid(
    x: Table,
    out: Buffer,
    corner: Buffer,
    count: int,
    outputs: int,
    stride: Table,
    offset: Table,
    size: int,
    values: Table,
    bits: int,
) -> None:
    """Take the corners of the grid's cell, and interpolate along one input after another."""
    at = 0
    for i in unrolled(count):
        at += (x[i] >> bits) * stride[i]
    for k in range(outputs):
        for c in unrolled(1 << count):
            corner[c] = values[at + k * size + offset[c]]
        for i in unrolled(count):
            part = x[i] & (1 << bits) - 1
            for c in unrolled(1 << count - 1 - i):
                corner[c] = corner[2 * c] + ((corner[2 * c + 1] - corner[2 * c]) * part >> bits)
        out[k] = corner[0]


def centres(
    x: Table,
    out: Buffer,
    place: Buffer,
    count: int,
    outputs: int,
    size: int,
    gain: Table,
    centre: Table,
    profile: Table,
    last: int,
    piece: int,
    weights: Table,
    bias: Table,
    shift: Table,
    down: Table,
) -> None:
    """Weigh each centre by the profile at its squared distance."""
    for i in unrolled(count):
        place[i] = x[i] * gain[i] >> 15
    for k in unrolled(outputs):
        out[k] = bias[k]
    for j in range(size):
        square = 0
        for i in hot(count):
            gap = centre[j + i * size] - place[i]
            square += gap * gap
        if square < 32 << piece:
            at = last
            while square < 16 << piece and at:
                square <<= 1
                at -= 16
            at += square >> piece
            near = profile[at]
            near += (profile[at + 1] - near) * (square >> piece - 12 & 4095) >> 12
            for k in unrolled(outputs):
                out[k] += weights[j + k * size] * near >> shift[k]
    for k in unrolled(outputs):
        out[k] >>= down[k]
