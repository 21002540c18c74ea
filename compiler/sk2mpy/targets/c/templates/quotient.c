// Of numbers that are not negative. Not every core can divide, nor a native module call a library.
static int32_t ${name}_quotient(int32_t rest, int32_t divisor) {
    int32_t result = 0;
    for (int bit = 30; bit >= 0; bit--) {
        result *= 2;
        if (rest >> bit >= divisor) {
            rest -= divisor << bit;
            result++;
        }
    }
    return result;
}

