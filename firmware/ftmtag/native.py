"""Stand-ins for the names that MicroPython's compiler treats specially.

The compiler knows `@micropython.viper` and `const()` by their spelling and never looks these up.
They let CPython run the same files, and a board does not get them.
"""


def const(value: object) -> object:
    return value


class micropython:
    viper = staticmethod(const)


ptr8 = ptr32 = object
