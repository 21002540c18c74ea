#include "system.h"

#ifdef __XTENSA__
enum { OPENAT = 288, CLOSE = 9, READ = 12, WRITE = 13, MMAP = 80, EXIT = 118 };
#define ARGUMENT(name, xtensa, riscv) register long name##_ __asm__(xtensa) = name
#define TRAP ".byte 0x00, 0x50, 0x00" // syscall, which the lx106 assembler lacks
#define RESULT number_
__asm__(".text; .literal_position; .align 4; .global _start; _start: mov a10, sp; addi sp, sp, -64; call8 enter");
#else
enum { OPENAT = 56, CLOSE = 57, READ = 63, WRITE = 64, MMAP = 222, EXIT = 93 };
#define ARGUMENT(name, xtensa, riscv) register long name##_ __asm__(riscv) = name
#define TRAP "ecall"
#define RESULT a_
__asm__(".text; .global _start; _start: .option push; .option norelax; la gp, __global_pointer$; .option pop; mv a0, sp; call enter");
#endif

enum { AT_FDCWD = -100, O_RDONLY = 0, PROT_ALL = 7, MAP_PRIVATE = 2 };
#ifdef __XTENSA__
enum { MAP_ANONYMOUS = 0x800 };
#else
enum { MAP_ANONYMOUS = 0x20 };
#endif

static long call(long number, long a, long b, long c, long d) {
    long e = -1, f = 0; // the file and offset of mmap
    ARGUMENT(number, "a2", "a7");
    ARGUMENT(a, "a6", "a0");
    ARGUMENT(b, "a3", "a1");
    ARGUMENT(c, "a4", "a2");
    ARGUMENT(d, "a5", "a3");
    ARGUMENT(e, "a8", "a4");
    ARGUMENT(f, "a9", "a5");
    __asm__ volatile (TRAP : "+r" (number_), "+r" (a_) : "r" (b_), "r" (c_), "r" (d_), "r" (e_), "r" (f_) : "memory");
    return RESULT;
}

int sys_open(const char *path) {
    return call(OPENAT, AT_FDCWD, (long)path, O_RDONLY, 0);
}

int sys_close(int file) {
    return call(CLOSE, file, 0, 0, 0);
}

int sys_read(int file, void *buffer, size_t size) {
    return call(READ, file, (long)buffer, size, 0);
}

int sys_write(int file, const void *buffer, size_t size) {
    return call(WRITE, file, (long)buffer, size, 0);
}

void *sys_map(size_t size) {
    return (void *)call(MMAP, 0, size, PROT_ALL, MAP_PRIVATE | MAP_ANONYMOUS);
}

void sys_mark(void) {
    call(SYS_MARK, 0, 0, 0, 0);
}

void sys_exit(int status) {
    call(EXIT, status, 0, 0, 0);
    __builtin_unreachable();
}

int main(int argc, char **argv);

// Linux leaves argc on the stack, and argv after it.
void enter(long *stack) {
    sys_exit(main(stack[0], (char **)(stack + 1)));
}
