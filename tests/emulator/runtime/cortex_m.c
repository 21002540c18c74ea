// system.h on a bare Cortex-M, which reaches the host through ARM's semihosting.

#include <stdint.h>
#include <string.h>

#include "system.h"

enum { OPEN = 1, CLOSE = 2, WRITE = 5, READ = 6, ERRNO = 0x13, GET_CMDLINE = 0x15, EXIT_EXTENDED = 0x20 };
enum { MODE_READ = 0, MODE_WRITE = 4, MODE_APPEND = 8, APPLICATION_EXIT = 0x20026 };

extern char end[], stack_top[]; // from cortex_m.ld

static long call(long operation, long a, long b, long c) {
    long block[] = { a, b, c };
    register long result __asm__("r0") = operation;
    register long *arguments __asm__("r1") = block;
    __asm__ volatile ("bkpt 0xab" : "+r" (result) : "r" (arguments) : "memory");
    return result;
}

// QEMU's handles count from 1, and files from 0.
static int open_as(const char *path, int mode) {
    long handle = call(OPEN, (long)path, mode, strlen(path));
    return handle < 0 ? -call(ERRNO, 0, 0, 0) : handle - 1;
}

int sys_open(const char *path) {
    return open_as(path, MODE_READ);
}

int sys_close(int file) {
    return call(CLOSE, file + 1, 0, 0);
}

int sys_read(int file, void *buffer, size_t size) {
    return size - call(READ, file + 1, (long)buffer, size);
}

int sys_write(int file, const void *buffer, size_t size) {
    return size - call(WRITE, file + 1, (long)buffer, size);
}

void *sys_map(size_t size) {
    static char *unused = end;
    char *area = unused;
    unused += (size + 4095) & ~4095;
    return area;
}

__attribute__((naked, noinline)) void sys_mark(void) {
    __asm__(".inst.n %c0; bx lr" : : "i" (THUMB_MARK));
}

void sys_exit(int status) {
    call(EXIT_EXTENDED, APPLICATION_EXIT, status, 0);
    __builtin_unreachable();
}

int main(int argc, char **argv);

void reset(void) {
    #ifdef __ARM_FP
    *(volatile uint32_t *)0xe000ed88 = 0xf << 20; // CPACR: the FPU is off after a reset
    __asm__ volatile ("isb" : : : "memory");
    #endif
    // The console, as standard input, output and error.
    open_as(":tt", MODE_READ);
    open_as(":tt", MODE_WRITE);
    open_as(":tt", MODE_APPEND);
    static char line[128];
    call(GET_CMDLINE, (long)line, sizeof(line), 0);
    char *argv[8] = { line };
    int argc = 1;
    for (char *space = line; (space = strchr(space, ' '));) {
        *space++ = 0;
        argv[argc++] = space;
    }
    sys_exit(main(argc, argv));
}

// Every fault becomes this one, as no other handler is enabled.
static void hard_fault(void) {
    static const char message[] = "HardFault\n";
    sys_write(2, message, sizeof(message) - 1);
    sys_exit(3);
}

__attribute__((used, section(".vectors"))) static void *const vectors[] = { stack_top, reset, NULL, hard_fault };
