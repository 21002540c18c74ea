#include <alloca.h>
#include <stddef.h>
#include <stdint.h>

// As on the ESP32. This level brings the map cache and the fast path for attributes.
#define MICROPY_CONFIG_ROM_LEVEL MICROPY_CONFIG_ROM_LEVEL_EXTRA_FEATURES
#define MICROPY_ALLOC_PATH_MAX 128
#define MICROPY_ENABLE_GC 1
#define MICROPY_ENABLE_EMERGENCY_EXCEPTION_BUF 1
#define MICROPY_ERROR_REPORTING MICROPY_ERROR_REPORTING_NORMAL
#define MICROPY_FLOAT_IMPL MICROPY_FLOAT_IMPL_FLOAT
#define MICROPY_GC_SPLIT_HEAP 1
#define MICROPY_LONGINT_IMPL MICROPY_LONGINT_IMPL_MPZ
#define MICROPY_OPT_COMPUTED_GOTO 1
#define MICROPY_PERSISTENT_CODE_LOAD 1
#define MICROPY_PY_ALL_INPLACE_SPECIAL_METHODS 1
#define MICROPY_PY_STR_BYTES_CMP_WARN 1
#define MICROPY_PY_THREAD 1
#define MICROPY_PY_THREAD_GIL 1
#define MICROPY_PY_THREAD_GIL_VM_DIVISOR 32
#define MICROPY_READER_VFS 1
#define MICROPY_STACK_CHECK_MARGIN 1024
#define MICROPY_WARNINGS 1
#ifdef __XTENSA__
#define MICROPY_EMIT_XTENSAWIN 1
#define MICROPY_NLR_SETJMP 1
#define MP_NEED_LOG2 1
#elif defined(__arm__)
#define MICROPY_EMIT_THUMB 1
#define MICROPY_EMIT_THUMB_ARMV7M (__ARM_ARCH >= 7)
#define MICROPY_MAKE_POINTER_CALLABLE(p) ((void *)((uintptr_t)(p) | 1))
#define MP_NEED_LOG2 1
#else
#define MICROPY_EMIT_RV32 1
#endif

void *chip_commit_code(void *code, size_t size, void *relocations);
#define MP_PLAT_COMMIT_EXEC chip_commit_code

// There is no console.
#define MICROPY_HELPER_REPL 0
#define MICROPY_KBD_EXCEPTION 0
#define MICROPY_PY_BUILTINS_HELP 0
#define MICROPY_PY_BUILTINS_INPUT 0
#define MICROPY_PY_SYS_PS1_PS2 0
#define MICROPY_PY_SYS_STDFILES 0

#define MICROPY_PY_SYS_PLATFORM "qemu"
#define MICROPY_USE_INTERNAL_ERRNO 1
#define MP_SSIZE_MAX INT32_MAX
#define MP_STATE_PORT MP_STATE_VM

typedef int mp_int_t;
typedef unsigned mp_uint_t;
typedef long mp_off_t;
