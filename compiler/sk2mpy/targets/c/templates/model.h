${header}
//
${inputs}
#ifndef ${NAME}_H
#define ${NAME}_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// No function here allocates or keeps any state.

#define ${NAME}_INPUTS ${input_count}
${declarations}
// The inputs' codes. It returns 0 if there is no answer for them. It does no arithmetic on floats.
int ${name}_encode(const float x[${NAME}_INPUTS], int32_t codes[${NAME}_INPUTS]);

#ifdef __cplusplus
}
#endif

#endif
