// ${header}
//
// A session's distance, as ftmkit's firmware estimates it with the model ${name}.
// This file and own_est.c are all that it needs. They hold the model too.
//
// own_est_finish() gives the distance.
// model_predict() of model.h gives only ${bare_answer}.
//
//     static own_est_t state;
//     own_est_init(&state, OWN_EST_WINDOW_MS);
//
//     // For each wifi_event_ftm_report_t, with the entries from esp_wifi_ftm_get_report():
//     own_est_begin(&state, report.status, report.rtt_raw, report.dist_est);
//     for (int i = 0; i < count; i++) {
//         own_est_add_frame(&state, entries[i].rtt, entries[i].rssi);
//     }
//     own_est_result_t result = own_est_finish(&state, report.peer_mac, now_ms);
//
// Nothing is allocated, and all state is in the own_est_t. Tasks that share one must take turns.
#ifndef OWN_EST_H
#define OWN_EST_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define OWN_EST_MODEL "${name}"
#define OWN_EST_FRAMES ${frames} // the frm_count that the firmware asks for with this model
#define OWN_EST_WINDOW_MS ${window_ms} // the firmware's default for the range filter
#define OWN_EST_MAX_FRAMES ${max_frames} // of a session. Any more are ignored
#define OWN_EST_MAX_ANCHORS ${max_anchors} // one more restarts the filters of all
#define OWN_EST_UNKNOWN UINT32_MAX // for an rtt_raw_ns or a dist_est_cm that you lack
#define OWN_EST_NONE (-1) // each length of a result that is not valid

// TOO_CLOSE, FEW_FRAMES and NO_RTT say why there is no distance. With the others there is one:
// the built-in estimate for lack of a model's input (FALLBACK), or one nearer to that because the
// session is unlike the training data (UNFAMILIAR) or none of their anchors is heard (NEW_SITE).
typedef enum {
    OWN_EST_NO_FLAG,
${flags}
} own_est_flag_t;

typedef struct {
    bool valid; // false if the session failed, or for the reason in `flag`
    own_est_flag_t flag;
    int32_t own_est_mm, low_mm, high_mm; // from this session alone, and its 90% interval
    int32_t filtered_mm, filtered_low_mm, filtered_high_mm; // from this anchor's recent sessions
} own_est_result_t;

// The fields of these two are private.
typedef struct {
    int32_t status, rtt_raw_ns, dist_est_cm, mean_rssi_cdbm, rtt_count, rssi_count;
    int32_t rtt_ps[OWN_EST_MAX_FRAMES];
    int8_t rssi_dbm[OWN_EST_MAX_FRAMES];
} own_est_session_t;

typedef struct {
    own_est_session_t session;
    int32_t values[${feature_count}], inputs[${input_count}], tree[2 * OWN_EST_MAX_FRAMES], losers[OWN_EST_MAX_FRAMES];
    int32_t own_est_mm, low_mm, high_mm, flag, at_site, result_mm[4];
    int32_t anchor_count, histories[OWN_EST_MAX_ANCHORS][${history_size}];
    uint64_t anchors[OWN_EST_MAX_ANCHORS], site_macs[OWN_EST_MAX_ANCHORS + 1];
} own_est_t;

// Call it first. `window_ms` is the range filter's: 0 turns it off, and the most is an hour.
void own_est_init(own_est_t *self, uint32_t window_ms);

// Start on a report. `status` is 0 (FTM_STATUS_SUCCESS) unless the session failed.
void own_est_begin(own_est_t *self, int status, uint32_t rtt_raw_ns, uint32_t dist_est_cm);

// Add each of its entries, invalid ones too. With none, the estimate rests on dist_est_cm.
void own_est_add_frame(own_est_t *self, uint32_t rtt_ps, int8_t rssi_dbm);

// Only where there are no frames: the RSSI, as from a scan, in hundredths of a dBm.
void own_est_set_rssi(own_est_t *self, int32_t rssi_cdbm);

// The distance to the anchor `mac`. `time_ms` is from any clock that counts up, and may wrap.
own_est_result_t own_est_finish(own_est_t *self, const uint8_t mac[6], uint32_t time_ms);

// The tag is at the model's site once one of the model's anchors has answered. To let it notice
// that it has left, pass the responders of each scan of all channels: `count` MACs of 6 bytes.
void own_est_scanned(own_est_t *self, const uint8_t *macs, int count);

// As in ftmkit's column own_flag: "too_close" and so on, or "".
const char *own_est_flag_name(own_est_flag_t flag);

#ifdef __cplusplus
}
#endif

#endif
