// emlearn's model.h as a native module. The build defines NET, MEAN0, MEAN1, GAIN0 and GAIN1.

#include "py/dynruntime.h"

#if NET
#include <eml_net.h>
// A native module can have no .data section.
static EmlNet model __attribute__((section(".data.rel.ro.net")));
#define REGRESS model_regress1
#else
#define REGRESS model_predict
#endif

#include "model.h"

// One copy of the model serves both entries.
static MP_NOINLINE mp_obj_t regress(const float *scaled) {
    return mp_obj_new_float(REGRESS(scaled, 2));
}

static mp_obj_t bare(mp_obj_t z0, mp_obj_t z1) {
    return regress((float[]) { mp_obj_get_float(z0), mp_obj_get_float(z1) });
}
static MP_DEFINE_CONST_FUN_OBJ_2(bare_obj, bare);

static mp_obj_t predict(mp_obj_t x0, mp_obj_t x1) {
    return regress((float[]) { (mp_obj_get_float(x0) - MEAN0) * GAIN0, (mp_obj_get_float(x1) - MEAN1) * GAIN1 });
}
static MP_DEFINE_CONST_FUN_OBJ_2(predict_obj, predict);

mp_obj_t mpy_init(mp_obj_fun_bc_t *self, size_t n_args, size_t n_kw, mp_obj_t *args) {
    MP_DYNRUNTIME_INIT_ENTRY
    mp_store_global(MP_QSTR_bare, MP_OBJ_FROM_PTR(&bare_obj));
    mp_store_global(MP_QSTR_predict, MP_OBJ_FROM_PTR(&predict_obj));
    MP_DYNRUNTIME_INIT_EXIT
}
