// As the ESP32 port: its feature level, 32 bits, single precision, littlefs and a raw REPL.
#include <alloca.h>
#include <stddef.h>
#include <stdint.h>

typedef intptr_t mp_int_t;
typedef uintptr_t mp_uint_t;
typedef long mp_off_t;

#define MICROPY_HW_BOARD_NAME "test board"
#define MICROPY_HW_MCU_NAME "Linux"
#define MICROPY_PY_SYS_PLATFORM "esp32"
#define MP_SSIZE_MAX INTPTR_MAX
#define MP_STATE_PORT MP_STATE_VM

#define MICROPY_CONFIG_ROM_LEVEL (MICROPY_CONFIG_ROM_LEVEL_EXTRA_FEATURES)
#define MICROPY_ENABLE_GC (1)
#define MICROPY_GC_SPLIT_HEAP (1)
#define MICROPY_GC_SPLIT_HEAP_AUTO (1)
#define MICROPY_ENABLE_SCHEDULER (0)
#define MICROPY_FLOAT_IMPL (MICROPY_FLOAT_IMPL_FLOAT)
#define MICROPY_LONGINT_IMPL (MICROPY_LONGINT_IMPL_MPZ)
#define MICROPY_PERSISTENT_CODE_LOAD (1)
#define MICROPY_READER_VFS (1)
#define MICROPY_USE_INTERNAL_PRINTF (0)
#define MICROPY_VFS (1)
#define MICROPY_PY_FRAMEBUF (0)
#define MICROPY_PY_UCTYPES (0)
#define MICROPY_PY_BINASCII_CRC32 (1)

#ifdef __i386__
#define MICROPY_EMIT_X86 (1)
void *chip_commit_code(void *code, size_t size);
#define MP_PLAT_COMMIT_EXEC(code, size, relocations) chip_commit_code(code, size)
#endif

void *chip_alloc_heap(size_t bytes);
void chip_free_heap(void *area);
#define MP_PLAT_ALLOC_HEAP chip_alloc_heap
#define MP_PLAT_FREE_HEAP chip_free_heap

void chip_sleep_ms(uint32_t ms);
#define MICROPY_INTERNAL_WFE(timeout_ms) chip_sleep_ms(1)
