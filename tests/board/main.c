// The ESP32 port's life cycle: boot.py, main.py, the REPL, and a soft reset that keeps all C state.

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "py/cstack.h"
#include "py/gc.h"
#include "py/mphal.h"
#include "py/runtime.h"
#include "shared/readline/readline.h"
#include "shared/runtime/gchelper.h"
#include "shared/runtime/pyexec.h"

#include "chip.h"

#define STACK_BYTES (256 * 1024)

static uint8_t *code_ram;
static size_t code_bytes, code_used;

long chip_setting(const char *name) {
    return atol(getenv(name));
}

void chip_thread(void *(*run)(void *)) {
    pthread_t thread;
    pthread_create(&thread, NULL, run, NULL);
}

void *chip_commit_code(void *code, size_t size) {
    if (code_used + size > code_bytes) {
        m_malloc_fail(size);
    }
    code_used += size;
    return memcpy(code_ram + code_used - size, code, size);
}

void gc_collect(void) {
    gc_collect_start();
    gc_helper_collect_regs_and_stack();
    gc_collect_end();
}

void nlr_jump_fail(void *exception) {
    (void)exception;
    abort();
}

static void run_until_soft_reset(void) {
    pyexec_frozen_module("_boot.py", false);
    int result = pyexec_file_if_exists("boot.py");
    if (result == 1 && pyexec_mode_kind == PYEXEC_MODE_FRIENDLY_REPL) {
        result = pyexec_file_if_exists("main.py");
    }
    while (!(result & PYEXEC_FORCED_EXIT)) {
        result = pyexec_mode_kind == PYEXEC_MODE_RAW_REPL ? pyexec_raw_repl() : pyexec_friendly_repl();
    }
}

int main(void) {
    size_t heap_bytes = chip_setting("HEAP_BYTES");
    uint8_t *heap = malloc(heap_bytes);
    code_bytes = chip_setting("CODE_BYTES");
    code_ram = mmap(NULL, code_bytes + 1, PROT_READ | PROT_WRITE | PROT_EXEC,
        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    heap_start();
    clock_start();
    console_start();
    driver_start();
    for (;;) {
        mp_cstack_init_with_top(__builtin_frame_address(0), STACK_BYTES);
        gc_init(heap, heap + heap_bytes);
        mp_init();
        readline_init0();
        run_until_soft_reset();
        gc_sweep_all();
        memset(heap, 0xa5, heap_bytes); // so that a pointer kept across the reset shows
        code_used = 0;
        mp_hal_stdout_tx_str("MPY: soft reboot\r\n");
        mp_deinit();
    }
}
