const float ${name}_output_steps[${NAME}_OUTPUTS] = {${steps}};

void ${name}_predict(const float x[${NAME}_INPUTS], float out[${NAME}_OUTPUTS]) {
    int32_t codes[${NAME}_INPUTS], answers[${NAME}_OUTPUTS];
    int known = ${name}_encode(x, codes);
    if (known) {
        ${name}_predict_int(codes, answers);
    }
    for (int n = 0; n < ${NAME}_OUTPUTS; n++) {
        out[n] = known${within} ? (float)answers[n] * ${name}_output_steps[n]${squared} : NAN;
    }
}
