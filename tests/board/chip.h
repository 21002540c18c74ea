// What the parts of the test board share. tests/support/board.py is its power supply and cable.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The exit status tells the reason of a reset. Any other end is a panic.
enum { EXIT_RESET = 70, EXIT_WATCHDOG, EXIT_DEEP_SLEEP };

long chip_setting(const char *name);
void chip_thread(void *(*run)(void *));

// The chip's time is its CPU time and its waits, so a busy computer does not slow it.
void clock_start(void);
uint64_t chip_now_us(void);
uint64_t chip_now_ms(void);
void chip_skip_us(uint64_t us);
void chip_sleep_ms(uint32_t ms);
void watchdog_set(uint32_t timeout_ms);
void watchdog_feed(void);

void console_start(void);

// ESP-IDF's heap, which Wi-Fi and a growing Python heap share.
void heap_start(void);
bool heap_take(size_t bytes);
size_t heap_free_bytes(void);

// How often a path has been looked up in the filesystem.
extern int chip_look_ups;

void driver_start(void);
void driver_catch_up(void);
// Tell the test's Air, and return its error code.
int driver_ask(const char *format, ...) __attribute__((format(printf, 1, 2)));
// The records of its answer, where each is one byte.
size_t driver_answer(uint8_t *bytes, size_t room);
int driver_mode(void);
bool driver_set_mode(int mode);
