const char *const ${name}_classes[${NAME}_CLASSES] = {${labels}};

int ${name}_predict_int(const int32_t x[${NAME}_INPUTS]) {
    int32_t scores[${NAME}_SCORES];
    return ${name}_classify(x, scores);
}

int ${name}_predict(const float x[${NAME}_INPUTS]) {
    int32_t codes[${NAME}_INPUTS];
    return ${name}_encode(x, codes) ? ${name}_predict_int(codes) : -1;
}

#if ${NAME}_PROBABILITIES
void ${name}_predict_proba(const float x[${NAME}_INPUTS], float out[${NAME}_CLASSES]) {
    int32_t codes[${NAME}_INPUTS], scores[${NAME}_SCORES], shares[${NAME}_CLASSES];
    int known = ${name}_encode(x, codes);
    if (known) {
        ${name}_classify(codes, scores);
        ${name}_probabilities(scores, shares);
    }
    for (int n = 0; n < ${NAME}_CLASSES; n++) {
        out[n] = known ? (float)shares[n] / (float)(1L << ${share_bits}) : NAN;
    }
}
#endif
