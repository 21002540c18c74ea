// Passes the words of test_own_est.py to own_est, and writes a result for each session.
#include "own_est.h"

#ifdef EMULATED
#include "system.h"
#else
#include <unistd.h>
#define sys_read read
#define sys_write write
#define sys_mark()
#endif

static own_est_t state;

static uint32_t word(void) {
    static uint32_t words[1024];
    static int count, at;
    if (at == count) {
        at = 0;
        count = (int)sys_read(0, words, sizeof words) / 4;
    }
    return at < count ? words[at++] : 0;
}

static void read_macs(uint8_t *macs, uint32_t count) {
    for (uint32_t i = 0; i < 6 * count; i++) {
        macs[i] = (uint8_t)word();
    }
}

static int session(void) {
    static uint32_t frames[2 * 100];
    uint8_t mac[6];
    read_macs(mac, 1);
    uint32_t time_ms = word(), status = word(), rtt_raw_ns = word(), dist_est_cm = word();
    uint32_t has_rssi = word(), rssi_cdbm = word(), count = word();
    for (uint32_t i = 0; i < 2 * count; i++) {
        frames[i] = word();
    }
    sys_mark();
    own_est_begin(&state, (int)status, rtt_raw_ns, dist_est_cm);
    for (uint32_t i = 0; i < count; i++) {
        own_est_add_frame(&state, frames[2 * i], (int8_t)frames[2 * i + 1]);
    }
    if (has_rssi) {
        own_est_set_rssi(&state, (int32_t)rssi_cdbm);
    }
    own_est_result_t r = own_est_finish(&state, mac, time_ms);
    sys_mark();
    struct {
        int32_t words[7];
        char flag[12];
    } out = {
        {r.valid, r.own_est_mm, r.low_mm, r.high_mm, r.filtered_mm, r.filtered_low_mm, r.filtered_high_mm}, "",
    };
    for (int i = 0; own_est_flag_name(r.flag)[i]; i++) {
        out.flag[i] = own_est_flag_name(r.flag)[i];
    }
    return sys_write(1, &out, sizeof out) == sizeof out;
}

int main(void) {
    enum { END, SESSION, SCAN };
    static uint8_t macs[6 * 100];
    for (unsigned i = 0; i < sizeof state; i++) {
        ((volatile char *)&state)[i] = 0x55; // own_est_init must not rely on zeros
    }
    own_est_init(&state, word());
    for (uint32_t kind; (kind = word()) != END;) {
        if (kind == SCAN) {
            uint32_t count = word();
            read_macs(macs, count);
            own_est_scanned(&state, macs, (int)count);
        } else if (!session()) {
            return 1;
        }
    }
    return 0;
}
