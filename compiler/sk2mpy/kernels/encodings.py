"""One kernel for each coding of the inputs. It returns 0 if the model has no answer for them.

`words` are single-precision floats. `exponent`, `fraction` and `sign` give a word's fields, which
each target reads in its own way: in bytecode a whole word would be no small integer.
"""

from . import Buffer, Table

exponent: Table = ()
fraction: Table = ()
sign: Table = ()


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
    words: Table, codes: Buffer, count: int, floor: int, high: int, optional: Table, missing: int
) -> int:
    """Rank each input among the floats."""
    for i in range(count):
        word = words[i]
        size = exponent[word] - floor
        code = fraction[word]
        if size > 0 and size < 127:
            code |= size << 23
        elif size <= 0:
            if size or not code:
                code = 1 if size + floor | code else 0
        elif size == 255 - floor and code:
            if not optional[i]:
                return 0
            code = missing
            word = 0
        else:
            code = high if size > 127 or code == (1 << 23) - 1 else code | 127 << 23
        if sign[word]:
            code = -code
        codes[i] = code
    return 1
