// The empty call.

#include "predict.h"

static mp_obj_t predict(PARAMETERS) {
    return MP_OBJ_NEW_SMALL_INT(0);
}
DEFINE_PREDICT;
