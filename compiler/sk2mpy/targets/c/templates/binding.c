${header}
// The binding to MicroPython: a native module by the Makefile, or else a user C module.
#ifdef MICROPY_ENABLE_DYNRUNTIME
#include "py/dynruntime.h"

// What floats.py hands over. The answers are OUTPUT_STEP, CLASSES or _LEAVES.
struct {
    const void *block; // the tables
    const void *boxed; // the type of a float, on a port that keeps its 32 bits in the word after that
    mp_obj_t answers;
} given;

typedef mp_obj_t ${name}_input;

// Floats cross to the firmware as words, since it may pass them in other registers than this code.
static MP_NOINLINE __attribute__((pure)) int32_t converted(mp_obj_t value) {
    int32_t word;
    mp_binary_set_val_array('f', &word, 0, value);
    return word;
}

static inline int32_t ${name}_word(mp_obj_t value) {
    const void *boxed = given.boxed;
    if (MP_LIKELY(mp_obj_is_obj(value) && *(const void **)value == boxed)) {
        return ((const int32_t *)value)[1];
    }
    return converted(value);
}

static inline mp_obj_t float_of(int32_t word) {
    #ifdef __XTENSA__
    return mp_obj_new_float_from_f(((union { int32_t word; float value; }){word}).value);
    #else
    return mp_binary_get_val_array('f', &word, 0);
    #endif
}

// The float count * 2**exponent, for a count within 2**24.
static inline mp_obj_t scaled(int32_t count, int exponent) {
    uint32_t size = count < 0 ? -count : count, word = 0;
    if (size) {
        #if defined(__XTENSA__) || defined(__ARM_FEATURE_CLZ)
        int spare = __builtin_clz(size);
        #else
        int spare = 0;
        while (!(size << spare >> 31)) {
            spare++;
        }
        #endif
        word = (size << spare >> 8) + ((uint32_t)(157 + exponent - spare) << 23);
    }
    return float_of(word | (count & 0x80000000));
}

#define NO_FLOAT float_of(0x7FC00000)
#define ITEM(index) ((const mp_obj_tuple_t *)given.answers)->items[index]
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

#ifndef MICROPY_ENABLE_DYNRUNTIME
static void floats_of(const mp_obj_t *args, float *x) {
    for (size_t n = 0; n < ${NAME}_INPUTS; n++) {
        x[n] = mp_obj_get_float_to_f(args[n]);
    }
}
#endif

${binding}
static MP_DEFINE_CONST_FUN_OBJ_VAR_BETWEEN(predict_obj, ${NAME}_INPUTS, ${NAME}_INPUTS, predict);

#ifdef MICROPY_ENABLE_DYNRUNTIME

static mp_obj_t use(mp_obj_t block, mp_obj_t answers, mp_obj_t one) {
    given.block = mp_obj_str_get_str(block);
    given.answers = answers;
    if (sizeof(void *) == 4 && mp_obj_is_obj(one) && ((const int32_t *)one)[1] == 0x3F800000) {
        given.boxed = *(const void **)one;
    }
    return one;
}
static MP_DEFINE_CONST_FUN_OBJ_3(use_obj, use);

mp_obj_t mpy_init(mp_obj_fun_bc_t *self, size_t n_args, size_t n_kw, mp_obj_t *args) {
    MP_DYNRUNTIME_INIT_ENTRY
    mp_store_global(MP_QSTR__use, MP_OBJ_FROM_PTR(&use_obj));
    mp_store_global(MP_QSTR_predict, MP_OBJ_FROM_PTR(&predict_obj));
    mp_store_global(MP_QSTR_predict_int, MP_OBJ_FROM_PTR(&predict_int_obj));
${stored_proba}    MP_DYNRUNTIME_INIT_EXIT
}

#else

// These are made on demand, as a module's own table can hold no float.
static mp_obj_t attribute(mp_obj_t name) {
    static const char *const inputs[] = {${names}};
    if (name == MP_OBJ_NEW_QSTR(MP_QSTR_${answers_name})) {
        return answers();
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
${listed_proba}};
static MP_DEFINE_CONST_DICT(globals, entries);

const mp_obj_module_t ${name}_user_module = {{&mp_type_module}, (mp_obj_dict_t *)&globals};
MP_REGISTER_MODULE(MP_QSTR_${name}, ${name}_user_module);

#endif
