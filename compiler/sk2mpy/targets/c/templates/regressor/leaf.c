static int32_t ${name}_leaf(const int32_t x[${NAME}_INPUTS]) {
${predict}
}

void ${name}_predict_int(const int32_t x[${NAME}_INPUTS], int32_t out[${NAME}_OUTPUTS]) {
    out[0] = (int32_t)tables->${leaves}[${name}_leaf(x)]${offset};
}
