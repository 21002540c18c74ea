${header}
//
${inputs}
#ifndef ${NAME}_H
#define ${NAME}_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define ${NAME}_INPUTS ${input_count}
#define ${NAME}_OUTPUTS ${output_count}

// What one unit of each integer answer is worth.
extern const float ${name}_output_steps[${NAME}_OUTPUTS];

// None of these allocates or keeps any state.

// The answers in the estimator's units. They are NaN if an input is NaN.
void ${name}_predict(const float x[${NAME}_INPUTS], float out[${NAME}_OUTPUTS]);

// The inputs' codes. It returns 0 if an input is NaN. It does no arithmetic on floats.
int ${name}_encode(const float x[${NAME}_INPUTS], int32_t codes[${NAME}_INPUTS]);

// The answers for codes, in output steps.
void ${name}_predict_int(const int32_t x[${NAME}_INPUTS], int32_t out[${NAME}_OUTPUTS]);

#ifdef __cplusplus
}
#endif

#endif
