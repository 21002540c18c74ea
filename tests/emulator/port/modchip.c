// The executable RAM, and the module `chip`, through which a script measures itself.

#include <string.h>

#include "py/persistentcode.h"
#include "py/runtime.h"

#include "system.h"

enum { CODE_BYTES = 4 << 20 };

static uint8_t *code_area;
static size_t code_used;

void *chip_commit_code(void *code, size_t size, void *relocations) {
    if (size > CODE_BYTES - code_used) {
        m_malloc_fail(size);
    }
    if (!code_area) {
        code_area = sys_map(CODE_BYTES);
    }
    uint8_t *place = code_area + code_used;
    code_used += (size + 3) & ~3;
    if (relocations) {
        mp_native_relocate(relocations, code, (uintptr_t)place);
    }
    return memcpy(place, code, size);
}

static mp_obj_t code_bytes(void) {
    return MP_OBJ_NEW_SMALL_INT(code_used);
}
static MP_DEFINE_CONST_FUN_OBJ_0(code_bytes_obj, code_bytes);

static mp_obj_t mark(void) {
    sys_mark();
    return mp_const_none;
}
static MP_DEFINE_CONST_FUN_OBJ_0(mark_obj, mark);

static const mp_rom_map_elem_t globals_table[] = {
    { MP_ROM_QSTR(MP_QSTR_mark), MP_ROM_PTR(&mark_obj) },
    { MP_ROM_QSTR(MP_QSTR_code_bytes), MP_ROM_PTR(&code_bytes_obj) },
    { MP_ROM_QSTR(MP_QSTR___name__), MP_ROM_QSTR(MP_QSTR_chip) },
};
static MP_DEFINE_CONST_DICT(globals, globals_table);

const mp_obj_module_t chip_module = { { &mp_type_module }, (mp_obj_dict_t *)&globals };
MP_REGISTER_MODULE(MP_QSTR_chip, chip_module);
