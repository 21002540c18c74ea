#define ${NAME}_CLASSES ${class_count}
#define ${NAME}_PROBABILITIES ${has_probabilities}

// The labels as text.
extern const char *const ${name}_classes[${NAME}_CLASSES];

// The index of the class, or -1 if an input is NaN or past its range.
int ${name}_predict(const float x[${NAME}_INPUTS]);

#if ${NAME}_PROBABILITIES
// The probability of each class, or NaN where there is no class.
void ${name}_predict_proba(const float x[${NAME}_INPUTS], float out[${NAME}_CLASSES]);
#endif

// The index of the class for codes.
int ${name}_predict_int(const int32_t x[${NAME}_INPUTS]);
