#define MBEDTLS_AES_C
#define MBEDTLS_CCM_C
