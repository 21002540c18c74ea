"""One kernel for each coding of the inputs. It returns 0 if the model has no answer for them.

`words` are single-precision floats. The tables below stand for a word's fields, which
each target reads in its own way: in bytecode a whole word would be no small integer.
"""

from . import Buffer, Table

exponent: Table = ()
fraction: Table = ()
sign: Table = ()
rank: Table = ()  # the bits of its size, less `floor`


def fixed(
    words: Table,
    codes: Buffer,
    count: int,
    point: Table,
    lenient: int,
    optional: Table,
    missing: int,
    checked: int,
    limits: Table,
) -> int:
    """Scale each input by a power of two, drop its fraction, and hold its size within 2**24."""
    for i in range(count):
        word = words[i]
        down = point[i] - exponent[word]
        code = 0
        if down < 0:
            code = 1 << 24
        elif down < 24:
            code = (fraction[word] | 1 << 23) >> down
        if sign[word]:
            code = -code
        # Where all inputs are checked and none may be missing, NaN is past the range.
        if lenient and exponent[word] == 255 and fraction[word]:
            if not optional[i]:
                return 0
            code = missing
        elif checked and code - limits[i] | limits[i + count] - code < 0:
            return 0
        codes[i] = code
    return 1


def float_order(
    words: Table,
    codes: Buffer,
    count: int,
    floor: int,
    high: int,
    infinite: int,
    optional: Table,
    missing: int,
) -> int:
    """Rank each input among the floats."""
    for i in range(count):
        word = words[i]
        code = rank[word]
        if code <= 0:
            code = 1 if code + floor else 0
        elif code > high:
            if code - high <= infinite:
                code = high
            elif optional[i]:
                code = missing
                word = 0
            else:
                return 0
        codes[i] = -code if sign[word] else code
    return 1
