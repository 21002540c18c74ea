#define ${NAME}_OUTPUTS ${output_count}

// What one unit of each integer answer is worth.
extern const float ${name}_output_steps[${NAME}_OUTPUTS];

// The answers in the estimator's units. They are NaN if an input is NaN or past its range.
void ${name}_predict(const float x[${NAME}_INPUTS], float out[${NAME}_OUTPUTS]);

// The answers for codes, in output steps.${rooted}
void ${name}_predict_int(const int32_t x[${NAME}_INPUTS], int32_t out[${NAME}_OUTPUTS]);
