// The 64-bit product, which libgcc's assembly leaves to C.

#include <stdint.h>

uint64_t __umulsidi3(uint32_t a, uint32_t b);

uint64_t __muldi3(uint64_t a, uint64_t b) {
    uint32_t cross = (uint32_t)a * (uint32_t)(b >> 32) + (uint32_t)(a >> 32) * (uint32_t)b;
    return __umulsidi3(a, b) + ((uint64_t)cross << 32);
}
