// _ftm: MicroPython's binding to ESP-IDF's FTM driver for ftmtag/driver.py, and to its AES-CCM for
// ftmtag/packets.py.
//
// network.WLAN starts and stops Wi-Fi. A user module is not told of a soft reset, so all state is
// static and none of it points into the Python heap.

#include <stdatomic.h>
#include <string.h>

#include "py/mphal.h"
#include "py/objstr.h"
#include "py/runtime.h"

#include "esp_chip_info.h"
#include "esp_event.h"
#include "esp_wifi.h"
#include "mbedtls/ccm.h"
#include "sdkconfig.h"

#if !CONFIG_ESP_WIFI_FTM_ENABLE
#error "FTM is off in this build: add boards/sdkconfig.ftm to SDKCONFIG_DEFAULTS"
#endif

#define MAX_FRAMES (64)
#define STAMPS_PER_FRAME (4)
#define KEY_BYTES (16)
#define TAG_BYTES (8)
// A report has no session id, so after a cancel no session starts until a late one has had its time.
#define DRAIN_MS (1000)
// With 802.11ax, which a C6 has, there is no 40 MHz.
#define PROTOCOLS (WIFI_PROTOCOL_11B | WIFI_PROTOCOL_11G | WIFI_PROTOCOL_11N)

enum { IDLE, RUNNING, DONE };

// The event task reads `request`, and writes `report` and `entries`, only while RUNNING.
static atomic_int state = IDLE;
static wifi_ftm_initiator_cfg_t request;
static wifi_event_ftm_report_t report;
static wifi_ftm_report_entry_t entries[MAX_FRAMES];

static bool draining;
static uint32_t cancelled_ms;

static void check(esp_err_t error) {
    if (error != ESP_OK) {
        mp_raise_msg_varg(&mp_type_OSError, MP_ERROR_TEXT("%s"), esp_err_to_name(error));
    }
}

static mp_int_t int_within(mp_obj_t number, mp_int_t low, mp_int_t high) {
    mp_int_t value = mp_obj_get_int(number);
    if (value < low || value > high) {
        mp_raise_ValueError(MP_ERROR_TEXT("value out of range"));
    }
    return value;
}

static mp_buffer_info_t buffer_within(mp_obj_t object, mp_uint_t access, size_t low, size_t high) {
    mp_buffer_info_t info;
    mp_get_buffer_raise(object, &info, access);
    if (info.len < low || info.len > high) {
        mp_raise_ValueError(MP_ERROR_TEXT("wrong length"));
    }
    return info;
}

// Runs in the event task. It frees the report here, since no Python code may be left to ask for it.
static void on_report(void *context, esp_event_base_t base, int32_t id, void *data) {
    (void)context, (void)base, (void)id;
    const wifi_event_ftm_report_t *event = data;
    // USER_TERM only ever answers a cancel.
    bool wanted = state == RUNNING && event->status != FTM_STATUS_USER_TERM
        && memcmp(event->peer_mac, request.resp_mac, sizeof(request.resp_mac)) == 0;
    uint8_t count = wanted ? MIN(event->ftm_report_num_entries, MAX_FRAMES) : 0;
    if (wanted) {
        report = *event;
        memset(entries, 0xff, sizeof(entries)); // what the driver does not fill reads as invalid
    }
    // Against its header, the driver frees nothing unless it is given a buffer.
    wifi_ftm_report_entry_t unwanted;
    esp_wifi_ftm_get_report(count ? entries : &unwanted, MAX(count, 1));
    if (wanted) {
        int expected = RUNNING;
        atomic_compare_exchange_strong(&state, &expected, DONE);
    }
}

// cancel(): end the session, if there is one, and forget its result.
static mp_obj_t ftm_cancel(void) {
    if (atomic_exchange(&state, IDLE) == RUNNING) {
        esp_wifi_ftm_end_session(); // fails if it has just ended, which is as good
        draining = true;
        cancelled_ms = mp_hal_ticks_ms();
    }
    return mp_const_none;
}
static MP_DEFINE_CONST_FUN_OBJ_0(ftm_cancel_obj, ftm_cancel);

// start(mac, channel, frames, burst_period_100ms): cancel any session, and start another.
// False means that it is too soon after a cancel: ask again.
static mp_obj_t ftm_start(size_t n_args, const mp_obj_t *args) {
    (void)n_args;
    wifi_ftm_initiator_cfg_t wanted = {
        .channel = int_within(args[1], 1, UINT8_MAX),
        .frm_count = int_within(args[2], 1, MAX_FRAMES),
        .burst_period = int_within(args[3], 2, 100), // 0 trips the responder's watchdog, and 1 is refused
        .use_get_report_api = true,
    };
    memcpy(wanted.resp_mac, buffer_within(args[0], MP_BUFFER_READ, 6, 6).buf, 6);

    static bool registered;
    if (!registered) {
        check(esp_event_handler_register(WIFI_EVENT, WIFI_EVENT_FTM_REPORT, on_report, NULL));
        registered = true;
    }
    ftm_cancel();
    draining = draining && (uint32_t)(mp_hal_ticks_ms() - cancelled_ms) < DRAIN_MS;
    if (draining) {
        return mp_const_false;
    }
    request = wanted;
    state = RUNNING; // first, as the report may come before the call returns
    esp_err_t error = esp_wifi_ftm_initiate_session(&request);
    if (error != ESP_OK) {
        state = IDLE;
    }
    check(error);
    return mp_const_true;
}
static MP_DEFINE_CONST_FUN_OBJ_VAR_BETWEEN(ftm_start_obj, 4, 4, ftm_start);

static uint8_t *frame_buffer(mp_obj_t object, size_t bytes_per_frame) {
    return buffer_within(object, MP_BUFFER_WRITE, MAX_FRAMES * bytes_per_frame, SIZE_MAX).buf;
}

// result(rtt_ps, rssi_dbm, stamps_ps or None): None until the session has ended. Then it copies the
// valid frames, and returns (status, rtt_raw_ns, rtt_est_ns, dist_est_cm, frames), once.
static mp_obj_t ftm_result(mp_obj_t rtt_in, mp_obj_t rssi_in, mp_obj_t stamps_in) {
    uint64_t four[STAMPS_PER_FRAME];
    uint8_t *rtt = frame_buffer(rtt_in, sizeof(uint32_t));
    uint8_t *rssi = frame_buffer(rssi_in, sizeof(int8_t));
    uint8_t *stamps = stamps_in == mp_const_none ? NULL : frame_buffer(stamps_in, sizeof(four));
    if (state != DONE) {
        return mp_const_none;
    }
    size_t count = 0;
    for (const wifi_ftm_report_entry_t *entry = entries; entry < entries + MAX_FRAMES; entry++) {
        if (entry->rtt == UINT32_MAX) {
            continue;
        }
        memcpy(rtt + count * sizeof(uint32_t), &entry->rtt, sizeof(uint32_t));
        rssi[count] = entry->rssi;
        if (stamps) {
            four[0] = entry->t1, four[1] = entry->t2, four[2] = entry->t3, four[3] = entry->t4;
            memcpy(stamps + count * sizeof(four), four, sizeof(four));
        }
        count++;
    }
    state = IDLE;
    mp_obj_t items[] = {
        MP_OBJ_NEW_SMALL_INT(report.status),
        mp_obj_new_int_from_uint(report.rtt_raw),
        mp_obj_new_int_from_uint(report.rtt_est),
        mp_obj_new_int_from_uint(report.dist_est),
        MP_OBJ_NEW_SMALL_INT(count),
    };
    return mp_obj_new_tuple(MP_ARRAY_SIZE(items), items);
}
static MP_DEFINE_CONST_FUN_OBJ_3(ftm_result_obj, ftm_result);

static void hand_over_records(mp_obj_t take) {
    wifi_ap_record_t record;
    while (esp_wifi_scan_get_ap_record(&record) == ESP_OK) {
        mp_obj_t items[] = {
            mp_obj_new_bytes(record.ssid, strlen((const char *)record.ssid)),
            mp_obj_new_bytes(record.bssid, sizeof(record.bssid)),
            MP_OBJ_NEW_SMALL_INT(record.primary),
            MP_OBJ_NEW_SMALL_INT(record.rssi),
            MP_OBJ_NEW_SMALL_INT(record.second == WIFI_SECOND_CHAN_NONE ? 20 : 40),
            mp_obj_new_bool(record.ftm_responder),
        };
        mp_call_function_n_kw(take, MP_ARRAY_SIZE(items), 0, items);
    }
}

// scan(channel or 0 for all, take): call take(ssid, mac, channel, rssi_dbm, bandwidth_mhz,
// is_responder) for each access point. A list of all would not fit the heap in a block of flats.
static mp_obj_t ftm_scan(mp_obj_t channel, mp_obj_t take) {
    wifi_scan_config_t config = { .channel = int_within(channel, 0, 14), .show_hidden = true };
    MP_THREAD_GIL_EXIT();
    esp_err_t error = esp_wifi_scan_start(&config, true);
    MP_THREAD_GIL_ENTER();
    check(error);

    nlr_buf_t nlr;
    if (nlr_push(&nlr) != 0) { // an exception, with records still in the driver
        esp_wifi_clear_ap_list();
        nlr_jump(nlr.ret_val);
    }
    hand_over_records(take);
    nlr_pop();
    return mp_const_none;
}
static MP_DEFINE_CONST_FUN_OBJ_2(ftm_scan_obj, ftm_scan);

// set_bandwidth(interface, mhz), once Wi-Fi runs: before, the driver ignores it. It returns the
// bandwidth that the interface then has. Beside an access point, the station has that one's.
static mp_obj_t ftm_set_bandwidth(mp_obj_t interface_in, mp_obj_t mhz) {
    wifi_interface_t interface = int_within(interface_in, WIFI_IF_STA, WIFI_IF_AP);
    wifi_bandwidth_t current, wanted = mp_obj_get_int(mhz) == 40 ? WIFI_BW_HT40 : WIFI_BW_HT20;
    wifi_mode_t mode;
    check(esp_wifi_get_mode(&mode));
    wifi_interface_t leader = mode & WIFI_MODE_AP ? WIFI_IF_AP : interface;
    check(esp_wifi_get_bandwidth(leader, &current));
    if (interface == leader && current != wanted) {
        if (esp_wifi_set_bandwidth(interface, wanted) != ESP_OK) {
            esp_wifi_set_protocol(interface, PROTOCOLS);
            esp_wifi_set_bandwidth(interface, wanted);
        }
        check(esp_wifi_get_bandwidth(interface, &current));
    }
    return MP_OBJ_NEW_SMALL_INT(current == WIFI_BW_HT40 ? 40 : 20);
}
static MP_DEFINE_CONST_FUN_OBJ_2(ftm_set_bandwidth_obj, ftm_set_bandwidth);

// configure_responder(ssid, key, channel, bandwidth_mhz), while Wi-Fi is stopped. WLAN.active(True)
// would put an open access point on the air before WLAN.config() could secure it. Call
// set_bandwidth too, once it runs.
static mp_obj_t ftm_configure_responder(size_t n_args, const mp_obj_t *args) {
    (void)n_args;
    wifi_config_t config;
    memset(&config, 0, sizeof(config));
    mp_buffer_info_t ssid = buffer_within(args[0], MP_BUFFER_READ, 1, sizeof(config.ap.ssid));
    mp_buffer_info_t key = buffer_within(args[1], MP_BUFFER_READ, 8, sizeof(config.ap.password) - 1);
    memcpy(config.ap.ssid, ssid.buf, ssid.len);
    memcpy(config.ap.password, key.buf, key.len);
    config.ap.ssid_len = ssid.len;
    config.ap.channel = int_within(args[2], 1, 14);
    config.ap.authmode = WIFI_AUTH_WPA2_PSK;
    config.ap.max_connection = 1;
    config.ap.ftm_responder = true;
    wifi_bandwidth_t bandwidth = mp_obj_get_int(args[3]) == 40 ? WIFI_BW_HT40 : WIFI_BW_HT20;

    check(esp_wifi_set_mode(WIFI_MODE_AP));
    check(esp_wifi_set_config(WIFI_IF_AP, &config));
    check(esp_wifi_set_protocol(WIFI_IF_AP, PROTOCOLS));
    check(esp_wifi_set_bandwidth(WIFI_IF_AP, bandwidth));
    return mp_const_none;
}
static MP_DEFINE_CONST_FUN_OBJ_VAR_BETWEEN(ftm_configure_responder_obj, 4, 4, ftm_configure_responder);

// set_offset(cm), once the access point runs.
static mp_obj_t ftm_set_offset(mp_obj_t offset_cm) {
    check(esp_wifi_ftm_resp_set_offset(int_within(offset_cm, INT16_MIN, INT16_MAX)));
    return mp_const_none;
}
static MP_DEFINE_CONST_FUN_OBJ_1(ftm_set_offset_obj, ftm_set_offset);

// responder_state(): (is_wpa2, is_responder, channel, bandwidth_mhz), read back from the driver.
static mp_obj_t ftm_responder_state(void) {
    wifi_config_t config;
    wifi_bandwidth_t bandwidth;
    check(esp_wifi_get_config(WIFI_IF_AP, &config));
    check(esp_wifi_get_bandwidth(WIFI_IF_AP, &bandwidth));
    mp_obj_t items[] = {
        mp_obj_new_bool(config.ap.authmode == WIFI_AUTH_WPA2_PSK),
        mp_obj_new_bool(config.ap.ftm_responder),
        MP_OBJ_NEW_SMALL_INT(config.ap.channel),
        MP_OBJ_NEW_SMALL_INT(bandwidth == WIFI_BW_HT40 ? 40 : 20),
    };
    return mp_obj_new_tuple(MP_ARRAY_SIZE(items), items);
}
static MP_DEFINE_CONST_FUN_OBJ_0(ftm_responder_state_obj, ftm_responder_state);

// revision(): the chip's, as 100 * major + minor.
static mp_obj_t ftm_revision(void) {
    esp_chip_info_t info;
    esp_chip_info(&info);
    return MP_OBJ_NEW_SMALL_INT(info.revision);
}
static MP_DEFINE_CONST_FUN_OBJ_0(ftm_revision_obj, ftm_revision);

// In place. The message's last bytes are the tag, or the room for it.
static bool ccm(bool encrypt, const mp_obj_t *args) {
    mp_buffer_info_t key = buffer_within(args[0], MP_BUFFER_READ, KEY_BYTES, KEY_BYTES);
    mp_buffer_info_t nonce = buffer_within(args[1], MP_BUFFER_READ, 7, 13);
    mp_buffer_info_t added = buffer_within(args[2], MP_BUFFER_READ, 0, UINT8_MAX);
    mp_buffer_info_t message = buffer_within(args[3], MP_BUFFER_RW, TAG_BYTES, UINT8_MAX);
    uint8_t *text = message.buf;
    size_t size = message.len - TAG_BYTES;

    mbedtls_ccm_context context;
    mbedtls_ccm_init(&context);
    int error = mbedtls_ccm_setkey(&context, MBEDTLS_CIPHER_ID_AES, key.buf, 8 * KEY_BYTES);
    if (!error && encrypt) {
        error = mbedtls_ccm_encrypt_and_tag(
            &context, size, nonce.buf, nonce.len, added.buf, added.len, text, text, text + size, TAG_BYTES);
    } else if (!error) {
        error = mbedtls_ccm_auth_decrypt(
            &context, size, nonce.buf, nonce.len, added.buf, added.len, text, text, text + size, TAG_BYTES);
    }
    mbedtls_ccm_free(&context);
    return !error;
}

// seal(key, nonce, associated_data, message). It raises rather than leave a message readable.
static mp_obj_t ftm_seal(size_t n_args, const mp_obj_t *args) {
    (void)n_args;
    check(ccm(true, args) ? ESP_OK : ESP_FAIL);
    return mp_const_none;
}
static MP_DEFINE_CONST_FUN_OBJ_VAR_BETWEEN(ftm_seal_obj, 4, 4, ftm_seal);

// unseal(key, nonce, associated_data, message): whether it is authentic.
static mp_obj_t ftm_unseal(size_t n_args, const mp_obj_t *args) {
    (void)n_args;
    return mp_obj_new_bool(ccm(false, args));
}
static MP_DEFINE_CONST_FUN_OBJ_VAR_BETWEEN(ftm_unseal_obj, 4, 4, ftm_unseal);

// clear(table): empty ESPNow.peers_table, which only ever grows, and is locked against Python code.
static mp_obj_t ftm_clear(mp_obj_t table) {
    if (!mp_obj_is_type(table, &mp_type_dict)) {
        mp_raise_TypeError(NULL);
    }
    mp_map_t *map = mp_obj_dict_get_map(table);
    bool was_locked = map->is_fixed;
    mp_map_clear(map);
    map->is_fixed = was_locked;
    return mp_const_none;
}
static MP_DEFINE_CONST_FUN_OBJ_1(ftm_clear_obj, ftm_clear);

// The same as ftmtag.FTM_API. It is text so that `ftmkit flash` can find it in an image file.
static MP_DEFINE_STR_OBJ(ftm_api_obj, "ftmkit-api-3");

static const mp_rom_map_elem_t ftm_globals_table[] = {
    { MP_ROM_QSTR(MP_QSTR___name__), MP_ROM_QSTR(MP_QSTR__ftm) },
    { MP_ROM_QSTR(MP_QSTR_API), MP_ROM_PTR(&ftm_api_obj) },
    { MP_ROM_QSTR(MP_QSTR_scan), MP_ROM_PTR(&ftm_scan_obj) },
    { MP_ROM_QSTR(MP_QSTR_start), MP_ROM_PTR(&ftm_start_obj) },
    { MP_ROM_QSTR(MP_QSTR_result), MP_ROM_PTR(&ftm_result_obj) },
    { MP_ROM_QSTR(MP_QSTR_cancel), MP_ROM_PTR(&ftm_cancel_obj) },
    { MP_ROM_QSTR(MP_QSTR_set_bandwidth), MP_ROM_PTR(&ftm_set_bandwidth_obj) },
    { MP_ROM_QSTR(MP_QSTR_configure_responder), MP_ROM_PTR(&ftm_configure_responder_obj) },
    { MP_ROM_QSTR(MP_QSTR_set_offset), MP_ROM_PTR(&ftm_set_offset_obj) },
    { MP_ROM_QSTR(MP_QSTR_responder_state), MP_ROM_PTR(&ftm_responder_state_obj) },
    { MP_ROM_QSTR(MP_QSTR_revision), MP_ROM_PTR(&ftm_revision_obj) },
    { MP_ROM_QSTR(MP_QSTR_seal), MP_ROM_PTR(&ftm_seal_obj) },
    { MP_ROM_QSTR(MP_QSTR_unseal), MP_ROM_PTR(&ftm_unseal_obj) },
    { MP_ROM_QSTR(MP_QSTR_clear), MP_ROM_PTR(&ftm_clear_obj) },
};
static MP_DEFINE_CONST_DICT(ftm_globals, ftm_globals_table);

const mp_obj_module_t ftm_module = {
    .base = { &mp_type_module },
    .globals = (mp_obj_dict_t *)&ftm_globals,
};

MP_REGISTER_MODULE(MP_QSTR__ftm, ftm_module);
