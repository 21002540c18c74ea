void ${name}_predict_int(const int32_t x[${NAME}_INPUTS], int32_t out[${NAME}_OUTPUTS]) {
${predict}
}
