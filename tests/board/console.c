// The UART: standard input and output. A thread stands for its interrupt, which catches Ctrl-C.

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include "py/mphal.h"
#include "py/runtime.h"
#include "py/stream.h"

#include "chip.h"

#define BYTE_US (87) // at 115200 baud
#define FIFO_BYTES (128)

static int received[2];

static void *receive(void *unused) {
    (void)unused;
    uint8_t bytes[256];
    for (ssize_t count; (count = read(STDIN_FILENO, bytes, sizeof(bytes))) > 0;) {
        for (ssize_t i = 0; i < count; i++) {
            if (bytes[i] == mp_interrupt_char) {
                mp_sched_keyboard_interrupt();
            } else if (write(received[1], bytes + i, 1) != 1) {
                break;
            }
        }
    }
    _exit(0); // the test has ended
}

void console_start(void) {
    if (pipe(received) == 0) {
        fcntl(received[0], F_SETFL, O_NONBLOCK);
        chip_thread(receive);
    }
}

uintptr_t mp_hal_stdio_poll(uintptr_t wanted) {
    struct pollfd input = { .fd = received[0], .events = POLLIN };
    return wanted & ((poll(&input, 1, 0) > 0 ? MP_STREAM_POLL_RD : 0) | MP_STREAM_POLL_WR);
}

int mp_hal_stdin_rx_chr(void) {
    uint8_t byte;
    while (read(received[0], &byte, 1) != 1) {
        mp_hal_delay_ms(10);
    }
    return byte;
}

// A write waits until the rest of it fits the FIFO.
mp_uint_t mp_hal_stdout_tx_strn(const char *text, size_t size) {
    static uint64_t sent_us;
    uint64_t now_us = chip_now_us(), fits_us = now_us + FIFO_BYTES * BYTE_US;
    sent_us = MAX(sent_us, now_us) + size * BYTE_US;
    chip_skip_us(MAX(sent_us, fits_us) - fits_us);
    return write(STDOUT_FILENO, text, size);
}
