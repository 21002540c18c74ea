"""The kernel of nearest neighbours."""

from . import Buffer, Table, unrolled


def neighbours(
    x: Table,
    out: Buffer,
    place: Buffer,
    near: Buffer,
    who: Buffer,
    count: int,
    outputs: int,
    size: int,
    k: int,
    group: int,
    gain: Table,
    down: Table,
    origin: Table,
    points: Table,
    targets: Table,
    bias: Table,
    reach: int,
    squared: int,
    by_distance: int,
    bits: int,
    classes: int,
) -> None:
    """Keep the k nearest points in order. A point is left once it is further than all of them."""
    for i in unrolled(count):
        place[i] = (x[i] * gain[i] >> down[i]) - origin[i]
    far = reach * reach if squared else reach
    worst = far
    coarse = 0
    while worst == far:
        for n in range(k):
            near[n] = far
            who[n] = 0
        for j in range(size):
            total = 0
            i = 0
            while total < worst and i < count:
                for m in unrolled(group):
                    gap = points[j * count + i + m] - place[i + m] >> coarse
                    if gap > reach or gap < -reach:
                        total += far
                    else:
                        total += gap * gap if squared else -gap if gap < 0 else gap
                i += group
            if total < worst:
                n = k - 1
                while n > 0 and near[n - 1] > total:
                    near[n] = near[n - 1]
                    who[n] = who[n - 1]
                    n -= 1
                near[n] = total
                who[n] = j
                worst = near[k - 1]
        coarse += 2

    if by_distance:
        if squared:
            spare = 0
            while spare < 28 and worst << spare < 1 << 28:
                spare += 2
            for n in range(k):
                total = near[n] << spare
                root = 0
                bit = 1 << 14
                while bit:
                    if (root + bit) * (root + bit) <= total:
                        root += bit
                    bit >>= 1
                near[n] = root
        least = near[0] << 14
        total = 0
        for n in range(k):
            near[n] = least // near[n] if near[n] else 1 << 14
            total += near[n]
        near[0] = 1 << bits
        for n in range(1, k):
            near[n] = (near[n] << bits) // total
            near[0] -= near[n]

    for c in unrolled(outputs):
        out[c] = 0
    for n in range(k):
        if classes:
            out[targets[who[n]]] += near[n] if by_distance else 1
        else:
            for c in unrolled(outputs):
                out[c] += targets[who[n] * outputs + c] * (near[n] if by_distance else 1)
    if not classes:
        for c in unrolled(outputs):
            out[c] = (out[c] >> bits * by_distance) + bias[c]
