"""Python's heap beside Wi-Fi's.

A full Python heap raises no MemoryError. It takes the largest block that ESP-IDF has, and on an S2
without PSRAM Wi-Fi is then left with nothing. gc.mem_free() counts that block as free.
"""

import gc

import esp32

from .native import const

_INTERNAL = const(0x804)  # MALLOC_CAP_INTERNAL and _8BIT: what Wi-Fi takes from
_DEFAULT = const(0x1000)  # MALLOC_CAP_DEFAULT: what Python takes from
_WIFI_BYTES = const(16_384)  # a guess: ten of its buffers
_NOISE_BYTES = const(8192)  # Wi-Fi takes and frees blocks while _size() counts


def wifi_bytes(least: bool = False) -> int:
    """What is free for Wi-Fi now, or the least since the reset."""
    return sum([region[3 if least else 1] for region in esp32.idf_heap_info(_INTERNAL)])


def _size() -> int:
    largest = max([region[2] for region in esp32.idf_heap_info(_DEFAULT)])
    return int(gc.mem_alloc() + gc.mem_free() - largest)


_first_size = _size()


def has_grown() -> bool:
    return _size() > _first_size + _NOISE_BYTES


def check(spare_bytes: int = 0) -> None:
    """Raise MemoryError if the heap, with so much more in it, has grown at Wi-Fi's cost."""
    spare = [bytes(200) for _ in range(spare_bytes // 200)]
    if wifi_bytes() < _WIFI_BYTES:
        gc.collect()  # which gives back a block that holds only garbage
        if has_grown():
            raise MemoryError
    spare.clear()
