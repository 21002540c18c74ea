"""The integer code of every target, written once, as plain Python.

`codegen/` joins a program's kernels into one function, with its constants in place, and
each target spells that in its own language. So a kernel keeps to what viper and C share: integers,
indexing, `if`, `while`, and `for` over a range. It divides nothing negative. Its docstring becomes
a comment.
"""

from collections.abc import MutableSequence, Sequence

Table = Sequence[int]
Buffer = MutableSequence[int]

unrolled = range  # written out, if it is short
hot = range  # written out, unless it is long
