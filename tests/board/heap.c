// ESP-IDF's heap, as a count of bytes. A full Python heap takes its largest block, as on a chip.

#include <malloc.h>

#include "py/gc.h"

#include "chip.h"

#define SCRAP_BYTES (2048) // lie outside the largest block

static size_t free_bytes;

void heap_start(void) {
    free_bytes = chip_setting("IDF_HEAP_BYTES");
}

size_t heap_free_bytes(void) {
    return free_bytes;
}

bool heap_take(size_t bytes) {
    bool fits = bytes <= free_bytes;
    free_bytes -= fits ? bytes : 0;
    return fits;
}

size_t gc_get_max_new_split(void) {
    return chip_setting("HEAP_GROWS") && free_bytes > SCRAP_BYTES ? free_bytes - SCRAP_BYTES : 0;
}

void *chip_alloc_heap(size_t bytes) {
    return heap_take(bytes) ? malloc(bytes) : NULL;
}

void chip_free_heap(void *area) {
    free_bytes += malloc_usable_size(area);
    free(area);
}
