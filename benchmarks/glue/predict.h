// The cheapest kind of function that takes INPUTS arguments, which the build defines.

#include "py/dynruntime.h"

#if INPUTS == 1
#define PARAMETERS mp_obj_t x0
#define ARGUMENTS ((mp_obj_t[]) { x0 })
#define DEFINE_PREDICT MP_DEFINE_CONST_FUN_OBJ_1(predict_obj, predict)
#elif INPUTS == 2
#define PARAMETERS mp_obj_t x0, mp_obj_t x1
#define ARGUMENTS ((mp_obj_t[]) { x0, x1 })
#define DEFINE_PREDICT MP_DEFINE_CONST_FUN_OBJ_2(predict_obj, predict)
#elif INPUTS == 3
#define PARAMETERS mp_obj_t x0, mp_obj_t x1, mp_obj_t x2
#define ARGUMENTS ((mp_obj_t[]) { x0, x1, x2 })
#define DEFINE_PREDICT MP_DEFINE_CONST_FUN_OBJ_3(predict_obj, predict)
#else
#define PARAMETERS size_t count, const mp_obj_t *arguments
#define ARGUMENTS arguments
#define DEFINE_PREDICT MP_DEFINE_CONST_FUN_OBJ_VAR_BETWEEN(predict_obj, INPUTS, INPUTS, predict)
#endif

// -fwhole-program drops whatever these two do not use.
#define KEPT __attribute__((externally_visible))
#if INPUTS <= 3
KEPT extern const mp_obj_fun_builtin_fixed_t predict_obj;
#else
KEPT extern const mp_obj_fun_builtin_var_t predict_obj;
#endif
KEPT mp_obj_t mpy_init(mp_obj_fun_bc_t *self, size_t n_args, size_t n_kw, mp_obj_t *args);
