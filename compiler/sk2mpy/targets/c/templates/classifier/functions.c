#define ${NAME}_SCORES ${output_count}

static int ${name}_classify(const int32_t x[${NAME}_INPUTS], int32_t scores[${NAME}_SCORES]) {
${predict}
}

#if ${NAME}_PROBABILITIES
static void ${name}_probabilities(const int32_t scores[], int32_t shares[${NAME}_CLASSES]) {
${probabilities}
}
#endif
