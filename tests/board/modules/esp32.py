import _chip


def idf_heap_info(capabilities):
    free, largest = _chip.idf_heap()
    return [(int(_chip.setting("IDF_HEAP_BYTES")), free, largest, free)]
