// `predict` for emlearn's model.h. settings.h defines NET, NEIGHBOURS (how many rows it stores),
// CLASSIFIER, and FEATURES, which makes the model's inputs from X(0), X(1) and so on.

#include "predict.h"
#include "settings.h"

#include "model.h"

#if CLASSIFIER
// For the votes. A native module has no C library.
KEPT void *memset(void *bytes, int value, size_t count) {
    return mp_fun_table.memset_(bytes, value, count);
}
#endif

#define X(i) mp_obj_get_float(ARGUMENTS[i])

static mp_obj_t predict(PARAMETERS) {
    #if NEIGHBOURS
    static EmlNeighborsDistanceItem distances[NEIGHBOURS];
    const int16_t features[] = { FEATURES };
    int16_t label = -1;
    eml_neighbors_predict((EmlNeighborsModel *)&model, features, INPUTS, distances, NEIGHBOURS, &label);
    return MP_OBJ_NEW_SMALL_INT(label);
    #else
    const float features[] = { FEATURES };
    #if CLASSIFIER
    return MP_OBJ_NEW_SMALL_INT(model_predict(features, INPUTS));
    #elif NET
    return mp_obj_new_float(model_regress1(features, INPUTS));
    #else
    return mp_obj_new_float(model_predict(features, INPUTS));
    #endif
    #endif
}
DEFINE_PREDICT;
