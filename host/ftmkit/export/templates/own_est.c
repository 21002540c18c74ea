// ${header}
//
// The model ${name}, and ftmkit's estimator. own_est.h says how to use it.
#include "own_est.h"

// The arithmetic needs >> to round down, as it does in GCC, Clang and MSVC.
typedef char own_est_shifts_round_down[(-3 >> 1) == -2 ? 1 : -1];

// ---- The model. It gives only ${bare_answer}.

${model}

// ---- The constants of the firmware, and the model's guards and calibration.

// A MAC is a number with bit 48 set. A list of them ends with 0, and an empty one may be null.
typedef struct {
    uint64_t mac;
    int32_t calibration;
} calibrated_t;

${constants}

// ---- What Python has built in.

// Python's //, for a positive divisor.
static int32_t floor_div(int32_t dividend, int32_t divisor) {
    return dividend / divisor - (dividend % divisor < 0);
}

static bool has_mac(const uint64_t *macs, uint64_t mac) {
    while (*macs && *macs != mac) {
        macs++;
    }
    return *macs != 0;
}

static void copy_macs(uint64_t *to, const uint64_t *from) {
    while (from && *from) {
        *to++ = *from++;
    }
    *to = 0;
}

static int32_t calibration_of(uint64_t mac, int32_t otherwise) {
    const calibrated_t *each = ftm_calibrated;
    while (each->mac && each->mac != mac) {
        each++;
    }
    return each->mac ? each->calibration : otherwise;
}

static int32_t run_model(const int32_t *inputs) {
    int32_t out[1];
    own_est_model_predict_int(inputs, out);
    return out[0];
}

// ---- The firmware, translated from Python. A function's name starts with its module's.

${functions}

// ---- The public functions.

static uint64_t key_of(const uint8_t *mac) {
    uint64_t key = 1;
    for (int i = 0; i < 6; i++) {
        key = key << 8 | mac[i];
    }
    return key;
}

// The features take so large a value for a missing one.
static int32_t saturated(uint32_t value) {
    return value < INT32_MAX ? (int32_t)value : INT32_MAX;
}

static int32_t *history_of(own_est_t *self, uint64_t mac) {
    int32_t at = 0;
    while (at < self->anchor_count && self->anchors[at] != mac) {
        at++;
    }
    if (at == self->anchor_count) {
        at %= OWN_EST_MAX_ANCHORS;
        self->anchor_count = at + 1;
        self->anchors[at] = mac;
        for (int i = 0; i < ${history_size}; i++) {
            self->histories[at][i] = 0;
        }
    }
    return self->histories[at];
}

void own_est_init(own_est_t *self, uint32_t window_ms) {
    self->at_site = ${at_site};
    self->site_macs[0] = 0;
    self->anchor_count = 0;
    self->result_mm[3] = (int32_t)(window_ms < ${max_window_ms} ? window_ms : ${max_window_ms}) >> 6;
    own_est_begin(self, 0, OWN_EST_UNKNOWN, OWN_EST_UNKNOWN);
}

void own_est_begin(own_est_t *self, int status, uint32_t rtt_raw_ns, uint32_t dist_est_cm) {
    own_est_session_t *session = &self->session;
    session->status = status;
    session->rtt_raw_ns = saturated(rtt_raw_ns);
    session->dist_est_cm = saturated(dist_est_cm);
    session->mean_rssi_cdbm = FTM_MISSING;
    session->rtt_count = session->rssi_count = 0;
}

void own_est_add_frame(own_est_t *self, uint32_t rtt_ps, int8_t rssi_dbm) {
    own_est_session_t *session = &self->session;
    if (session->rtt_count < OWN_EST_MAX_FRAMES) {
        session->rtt_ps[session->rtt_count++] = saturated(rtt_ps);
        session->rssi_dbm[session->rssi_count++] = rssi_dbm;
    }
}

void own_est_set_rssi(own_est_t *self, int32_t rssi_cdbm) {
    self->session.mean_rssi_cdbm = rssi_cdbm;
}

own_est_result_t own_est_finish(own_est_t *self, const uint8_t mac[6], uint32_t time_ms) {
    const uint64_t macs[2] = {key_of(mac), 0};
    const bool is_time_of_flight = ${is_time_of_flight}; // only then may it be filtered
    own_est_result_t result;
    if (!self->session.status && !self->at_site) {
        estimator_check_site(self, macs, macs);
    }
    estimator_update(self, &self->session, macs[0]);
    result.valid = self->own_est_mm != OWN_EST_NONE;
    int32_t *history = result.valid && is_time_of_flight ? history_of(self, macs[0]) : 0;
    range_filter_update(self, history, (int32_t)(time_ms & ${time_mask}), self);
    result.flag = (own_est_flag_t)self->flag;
    result.own_est_mm = self->own_est_mm;
    result.low_mm = self->low_mm;
    result.high_mm = self->high_mm;
    result.filtered_mm = self->result_mm[0];
    result.filtered_low_mm = self->result_mm[1];
    result.filtered_high_mm = self->result_mm[2];
    return result;
}

void own_est_scanned(own_est_t *self, const uint8_t *macs, int count) {
    uint64_t keys[OWN_EST_MAX_ANCHORS + 1];
    int taken = 0;
    for (; taken < count && taken < OWN_EST_MAX_ANCHORS; taken++) {
        keys[taken] = key_of(macs + 6 * taken);
    }
    keys[taken] = 0;
    if (taken) {
        estimator_check_site(self, keys, keys);
    }
}

const char *own_est_flag_name(own_est_flag_t flag) {
    static const char *const names[] = {
        "", ${flag_names},
    };
    return (unsigned)flag < sizeof names / sizeof *names ? names[flag] : "";
}
