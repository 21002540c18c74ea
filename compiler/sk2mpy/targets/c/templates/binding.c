${header}
// The binding to MicroPython: a native module by the Makefile, or else a user C module.
#ifdef MICROPY_ENABLE_DYNRUNTIME
#include "py/dynruntime.h"
const void *${name}_block;
#else
#include "py/runtime.h"
#endif

#include "../${name}.c"

static void *words_of(mp_obj_t array, size_t count, int access) {
    mp_buffer_info_t buffer;
    mp_get_buffer_raise(array, &buffer, access);
    if (buffer.len != 4 * count) {
        mp_raise_ValueError(MP_ERROR_TEXT("${takes}"));
    }
    return buffer.buf;
}

#if ${NAME}_OUTPUTS == 1
static mp_obj_t predict_int(mp_obj_t x) {
    int32_t answer;
    ${name}_predict_int(words_of(x, ${NAME}_INPUTS, MP_BUFFER_READ), &answer);
    return MP_OBJ_NEW_SMALL_INT(answer);
}
static MP_DEFINE_CONST_FUN_OBJ_1(predict_int_obj, predict_int);
#else
static mp_obj_t predict_int(mp_obj_t x, mp_obj_t out) {
    ${name}_predict_int(words_of(x, ${NAME}_INPUTS, MP_BUFFER_READ),
        words_of(out, ${NAME}_OUTPUTS, MP_BUFFER_WRITE));
    return mp_const_none;
}
static MP_DEFINE_CONST_FUN_OBJ_2(predict_int_obj, predict_int);
#endif

#ifdef MICROPY_ENABLE_DYNRUNTIME

// The rest of a native module is floats.py.
static mp_obj_t encode(mp_obj_t x, mp_obj_t codes) {
    return MP_OBJ_NEW_SMALL_INT(${name}_encode(words_of(x, ${NAME}_INPUTS, MP_BUFFER_READ),
        words_of(codes, ${NAME}_INPUTS, MP_BUFFER_WRITE)));
}
static MP_DEFINE_CONST_FUN_OBJ_2(encode_obj, encode);

static mp_obj_t use(mp_obj_t block) {
    ${name}_block = mp_obj_str_get_str(block);
    return mp_const_none;
}
static MP_DEFINE_CONST_FUN_OBJ_1(use_obj, use);

mp_obj_t mpy_init(mp_obj_fun_bc_t *self, size_t n_args, size_t n_kw, mp_obj_t *args) {
    MP_DYNRUNTIME_INIT_ENTRY
    mp_store_global(MP_QSTR__use, MP_OBJ_FROM_PTR(&use_obj));
    mp_store_global(MP_QSTR__encode, MP_OBJ_FROM_PTR(&encode_obj));
    mp_store_global(MP_QSTR_predict_int, MP_OBJ_FROM_PTR(&predict_int_obj));
    MP_DYNRUNTIME_INIT_EXIT
}

#else

// One float, or for several outputs a tuple.
static mp_obj_t for_each_output(const float *values) {
    mp_obj_t items[${NAME}_OUTPUTS];
    for (size_t n = 0; n < ${NAME}_OUTPUTS; n++) {
        items[n] = mp_obj_new_float_from_f(values[n]);
    }
    return ${NAME}_OUTPUTS == 1 ? items[0] : mp_obj_new_tuple(${NAME}_OUTPUTS, items);
}

static mp_obj_t predict(size_t n_args, const mp_obj_t *args) {
    float x[${NAME}_INPUTS], out[${NAME}_OUTPUTS];
    (void)n_args;
    for (size_t n = 0; n < ${NAME}_INPUTS; n++) {
        x[n] = mp_obj_get_float_to_f(args[n]);
    }
    ${name}_predict(x, out);
    return for_each_output(out);
}
static MP_DEFINE_CONST_FUN_OBJ_VAR_BETWEEN(predict_obj, ${NAME}_INPUTS, ${NAME}_INPUTS, predict);

// These are made on demand, as a module's own table can hold no float.
static mp_obj_t attribute(mp_obj_t name) {
    static const char *const inputs[] = {${names}};
    if (name == MP_OBJ_NEW_QSTR(MP_QSTR_OUTPUT_STEP)) {
        return for_each_output(${name}_output_steps);
    }
    if (name != MP_OBJ_NEW_QSTR(MP_QSTR_INPUTS)) {
        return MP_OBJ_NULL;
    }
    mp_obj_t items[${NAME}_INPUTS];
    for (size_t n = 0; n < ${NAME}_INPUTS; n++) {
        items[n] = mp_obj_new_str_from_cstr(inputs[n]);
    }
    return mp_obj_new_tuple(${NAME}_INPUTS, items);
}
static MP_DEFINE_CONST_FUN_OBJ_1(attribute_obj, attribute);

static const mp_rom_map_elem_t entries[] = {
    {MP_ROM_QSTR(MP_QSTR___name__), MP_ROM_QSTR(MP_QSTR_${name})},
    {MP_ROM_QSTR(MP_QSTR___getattr__), MP_ROM_PTR(&attribute_obj)},
    {MP_ROM_QSTR(MP_QSTR_predict), MP_ROM_PTR(&predict_obj)},
    {MP_ROM_QSTR(MP_QSTR_predict_int), MP_ROM_PTR(&predict_int_obj)},
};
static MP_DEFINE_CONST_DICT(globals, entries);

const mp_obj_module_t ${name}_user_module = {{&mp_type_module}, (mp_obj_dict_t *)&globals};
MP_REGISTER_MODULE(MP_QSTR_${name}, ${name}_user_module);

#endif
