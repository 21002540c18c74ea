// Time, which passes SPEED times as fast in a sleep, and the watchdog.

#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

#include "py/mphal.h"
#include "py/runtime.h"

#include "chip.h"

static long speed, first_tick_ms;
static _Atomic uint64_t skipped_us, fed_ms, watchdog_ms;
static atomic_uint signs_of_life;

uint64_t chip_now_us(void) {
    return clock() * (1000000ull / CLOCKS_PER_SEC) + skipped_us;
}

uint64_t chip_now_ms(void) {
    return chip_now_us() / 1000;
}

void chip_skip_us(uint64_t us) {
    skipped_us += us;
}

static void check_watchdog(void) {
    uint64_t limit_ms = watchdog_ms, since_ms = fed_ms;
    if (limit_ms && chip_now_ms() > since_ms + limit_ms) {
        _exit(EXIT_WATCHDOG);
    }
}

void chip_sleep_ms(uint32_t ms) {
    uint64_t wait_us = 1000ull * ms / speed;
    if (wait_us) {
        usleep(wait_us);
    }
    signs_of_life++;
    skipped_us += 1000ull * ms;
    check_watchdog();
    driver_catch_up();
}

// As on the chip, nothing stops the watchdog, a soft reset included. Its timer counts quarters of
// the time-out in 32 bits.
void watchdog_set(uint32_t timeout_ms) {
    watchdog_feed();
    watchdog_ms = MAX(1, (uint32_t)(4 * timeout_ms) / 4);
}

void watchdog_feed(void) {
    signs_of_life++;
    fed_ms = chip_now_ms();
}

// Code that spins never sleeps. After half a second of that on the CPU, this hurries time on.
static void *watch(void *unused) {
    (void)unused;
    for (clock_t sound_at = clock();; check_watchdog()) {
        unsigned before = signs_of_life;
        usleep(50000);
        if (before != signs_of_life) {
            sound_at = clock();
        } else if (clock() - sound_at > CLOCKS_PER_SEC / 2) {
            skipped_us += 30000000;
        }
    }
    return NULL;
}

void clock_start(void) {
    speed = chip_setting("SPEED");
    first_tick_ms = chip_setting("FIRST_TICK_MS");
    chip_thread(watch);
}

mp_uint_t mp_hal_ticks_ms(void) {
    return (uint32_t)(chip_now_ms() + first_tick_ms);
}

mp_uint_t mp_hal_ticks_us(void) {
    return 1000 * chip_now_ms();
}

mp_uint_t mp_hal_ticks_cpu(void) {
    return 0;
}

uint64_t mp_hal_time_ns(void) {
    return 1000000 * chip_now_ms();
}

void mp_hal_delay_ms(mp_uint_t ms) {
    do {
        mp_handle_pending(true);
        uint32_t step_ms = MIN(ms, 100);
        chip_sleep_ms(step_ms);
        ms -= step_ms;
    } while (ms);
}

void mp_hal_delay_us(mp_uint_t us) {
    mp_hal_delay_ms(us / 1000);
}
