// What a program under QEMU can ask of the host. A negative result is an error number.
#pragma once

#include <stddef.h>

enum { SYS_MARK = 0x7777 }; // a system call that Linux lacks, and counter.c watches for
enum { THUMB_MARK = 0xbf40 }; // on a Cortex-M it watches for `sev`, which no compiler emits

int sys_open(const char *path);
int sys_close(int file);
int sys_read(int file, void *buffer, size_t size);
int sys_write(int file, const void *buffer, size_t size);
void *sys_map(size_t size); // readable, writable and executable
void sys_mark(void);
__attribute__((noreturn)) void sys_exit(int status);
