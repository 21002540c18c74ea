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

static mp_obj_t predict(size_t n_args, const mp_obj_t *args) {
    int32_t codes[${NAME}_INPUTS];
    mp_obj_t items[${NAME}_OUTPUTS];
    int known = ${name}_codes(args, codes);
${boxing}
    return ${NAME}_OUTPUTS == 1 ? items[0] : mp_obj_new_tuple(${NAME}_OUTPUTS, items);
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

static mp_obj_t answers(void) {
    return for_each_output(${name}_output_steps);
}

static mp_obj_t predict(size_t n_args, const mp_obj_t *args) {
    float x[${NAME}_INPUTS], out[${NAME}_OUTPUTS];
    (void)n_args;
    floats_of(args, x);
    ${name}_predict(x, out);
    return for_each_output(out);
}

#endif
