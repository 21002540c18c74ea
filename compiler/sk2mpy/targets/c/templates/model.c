${header}
#include "${name}.h"

${tables}${quotient}// A native module gives MicroPython's objects as inputs, and has its own way to read their bits.
#ifndef MICROPY_ENABLE_DYNRUNTIME
typedef float ${name}_input;

static int32_t ${name}_word(float value) {
    union {
        float value;
        int32_t word;
    } input;
    input.value = value;
    return input.word;
}
#endif

static inline int ${name}_codes(const ${name}_input x[], int32_t codes[]) {
${encode}
}

${functions}
// A native module makes its floats without a floating-point library.
#ifndef MICROPY_ENABLE_DYNRUNTIME
#include <math.h>

int ${name}_encode(const float x[${NAME}_INPUTS], int32_t codes[${NAME}_INPUTS]) {
    return ${name}_codes(x, codes);
}

${floats}#endif
