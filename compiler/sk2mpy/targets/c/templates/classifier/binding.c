static mp_obj_t predict_int(mp_obj_t x) {
    int32_t scores[${NAME}_SCORES];
    return MP_OBJ_NEW_SMALL_INT(${name}_classify(words_of(x, ${NAME}_INPUTS, MP_BUFFER_READ), scores));
}
static MP_DEFINE_CONST_FUN_OBJ_1(predict_int_obj, predict_int);

#ifdef MICROPY_ENABLE_DYNRUNTIME

#define label ITEM

static MP_NOINLINE int class_of(const mp_obj_t *args, int32_t *scores) {
    int32_t codes[${NAME}_INPUTS];
    return ${name}_codes(args, codes) ? ${name}_classify(codes, scores) : -1;
}

#else

#define scaled(count, exponent) mp_obj_new_float_from_f((float)(count) / (1L << -(exponent)))
#define NO_FLOAT mp_obj_new_float_from_f(NAN)

static mp_obj_t label(int index) {
    return ${label};
}

static mp_obj_t answers(void) {
    mp_obj_t items[${NAME}_CLASSES];
    for (int n = 0; n < ${NAME}_CLASSES; n++) {
        items[n] = label(n);
    }
    return mp_obj_new_tuple(${NAME}_CLASSES, items);
}

static int class_of(const mp_obj_t *args, int32_t *scores) {
    float x[${NAME}_INPUTS];
    int32_t codes[${NAME}_INPUTS];
    floats_of(args, x);
    return ${name}_encode(x, codes) ? ${name}_classify(codes, scores) : -1;
}

#endif

#if ${NAME}_PROBABILITIES
static mp_obj_t predict_proba(size_t n_args, const mp_obj_t *args) {
    int32_t scores[${NAME}_SCORES], shares[${NAME}_CLASSES];
    mp_obj_t items[${NAME}_CLASSES];
    int known = class_of(args, scores) >= 0;
    (void)n_args;
    if (known) {
        ${name}_probabilities(scores, shares);
    }
    for (int n = 0; n < ${NAME}_CLASSES; n++) {
        items[n] = known ? scaled(shares[n], -${share_bits}) : NO_FLOAT;
    }
    return mp_obj_new_tuple(${NAME}_CLASSES, items);
}
static MP_DEFINE_CONST_FUN_OBJ_VAR_BETWEEN(predict_proba_obj, ${NAME}_INPUTS, ${NAME}_INPUTS, predict_proba);
#endif

static mp_obj_t predict(size_t n_args, const mp_obj_t *args) {
    int32_t scores[${NAME}_SCORES];
    int index = class_of(args, scores);
    (void)n_args;
    return index < 0 ? mp_const_none : label(index);
}