${header}
#include "${name}.h"

${tables}int ${name}_encode(const float x[${NAME}_INPUTS], int32_t codes[${NAME}_INPUTS]) {
    int32_t halves[2 * ${NAME}_INPUTS];
    for (int n = 0; n < ${NAME}_INPUTS; n++) {
        union {
            float value;
            uint32_t bits;
        } input;
        input.value = x[n];
        halves[2 * n] = (uint16_t)input.bits;
        halves[2 * n + 1] = (uint16_t)(input.bits >> 16);
    }
${encode}
}

void ${name}_predict_int(const int32_t x[${NAME}_INPUTS], int32_t out[${NAME}_OUTPUTS]) {
${predict}
}

// A native module leaves the floats to MicroPython, and so needs no floating-point library.
#ifndef MICROPY_ENABLE_DYNRUNTIME
#include <math.h>

const float ${name}_output_steps[${NAME}_OUTPUTS] = {${steps}};

void ${name}_predict(const float x[${NAME}_INPUTS], float out[${NAME}_OUTPUTS]) {
    int32_t codes[${NAME}_INPUTS], answers[${NAME}_OUTPUTS];
    int known = ${name}_encode(x, codes);
    if (known) {
        ${name}_predict_int(codes, answers);
    }
    for (int n = 0; n < ${NAME}_OUTPUTS; n++) {
        out[n] = known ? (float)answers[n] * ${name}_output_steps[n] : NAN;
    }
}
#endif
