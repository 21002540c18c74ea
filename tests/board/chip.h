// What the parts of the test board share. tests/support/board.py is its power supply and cable.
#pragma once

#include <stdint.h>

// The exit status tells the reason of a reset. Any other end is a panic.
enum { EXIT_RESET = 70, EXIT_WATCHDOG, EXIT_DEEP_SLEEP };

long chip_setting(const char *name);
void chip_thread(void *(*run)(void *));

// The chip's time is real time, plus what its sleeps have skipped.
void clock_start(void);
uint64_t chip_now_ms(void);
void chip_sleep_ms(uint32_t ms);
void watchdog_set(uint32_t timeout_ms);
void watchdog_feed(void);

void console_start(void);

void driver_start(void);
void driver_catch_up(void);
// Tell the test's Air, and return its error code.
int driver_ask(const char *format, ...) __attribute__((format(printf, 1, 2)));
int driver_mode(void);
void driver_set_mode(int mode);
