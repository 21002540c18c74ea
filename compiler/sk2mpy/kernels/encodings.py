"""One kernel for each coding of the inputs. It returns 0 if an input is NaN.

`halves` are those of single-precision floats, the low one first. FloatModel words would be no small
integers, and floats would be allocated.
"""

from . import Buffer, Table


def fixed(halves: Table, codes: Buffer, count: int, point: Table) -> int:
    """Scale each input by a power of two, drop its fraction, and hold its size within 2**24."""
    for i in range(count):
        upper = halves[2 * i + 1]
        code = (upper & 127) << 16 | halves[2 * i]
        exponent = upper >> 7 & 255
        if exponent == 255 and code:
            return 0
        down = point[i] - exponent
        if down < 0:
            code = 1 << 24
        elif down < 24:
            code = (code | 1 << 23) >> down
        else:
            code = 0
        if upper >> 15:
            code = -code
        codes[i] = code
    return 1


def float_order(halves: Table, codes: Buffer, count: int, floor: int, high: int) -> int:
    """Rank each input among the floats."""
    for i in range(count):
        upper = halves[2 * i + 1]
        code = halves[2 * i]
        size = (upper & 32767) - floor
        if size >> 14 == 0:
            code |= size << 16
            if code == 0:
                code = 1
            elif code > high:
                code = high
        elif size < 0:
            if size + floor | code:
                code = 1
        elif (size + floor - 32640) * 65536 + code > 0:
            return 0
        else:
            code = high
        if upper >> 15:
            code = -code
        codes[i] = code
    return 1
