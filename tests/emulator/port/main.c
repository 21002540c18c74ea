// micropython SCRIPT HEAP_BYTES

#include "py/compile.h"
#include "py/cstack.h"
#include "py/gc.h"
#include "py/mphal.h"
#include "py/runtime.h"

#include "system.h"

enum { STACK_BYTES = 16 * 1024 }; // that of the ESP32's MicroPython task

static MP_NOINLINE int run(const char *script) {
    nlr_buf_t handler;
    if (nlr_push(&handler)) {
        mp_obj_print_exception(&mp_plat_print, handler.ret_val);
        return 1;
    }
    mp_init();
    mp_lexer_t *lexer = mp_lexer_new_from_file(qstr_from_str(script));
    mp_parse_compile_execute(lexer, MP_PARSE_FILE_INPUT, mp_globals_get(), mp_locals_get());
    nlr_pop();
    return 0;
}

int main(int argc, char **argv) {
    size_t heap_bytes = 0;
    for (const char *digit = argv[2]; *digit; digit++) {
        heap_bytes = 10 * heap_bytes + *digit - '0';
    }
    uint8_t *heap = sys_map(heap_bytes);
    mp_cstack_init_with_top(argv, STACK_BYTES);
    gc_init(heap, heap + heap_bytes);
    return run(argv[1]);
}

void gc_collect(void) {
    // nlr_push brings every register to the stack, Xtensa's windows too.
    nlr_buf_t registers = { 0 };
    nlr_push(&registers);
    nlr_pop();
    gc_collect_start();
    gc_collect_root((void **)&registers, (void **)MP_STATE_THREAD(stack_top) - (void **)&registers);
    gc_collect_end();
}

void nlr_jump_fail(void *exception) {
    sys_exit(2);
}

void mp_hal_stdout_tx_strn_cooked(const char *text, size_t size) {
    sys_write(1, text, size);
}
