// Prints the distance to one FTM responder. For Arduino-ESP32 3.3; it has not run on a chip.
// First write own_est.c and own_est.h here: ftmkit compile model.json --target c -o ranging

#include <WiFi.h>
#include <esp_wifi.h>

#include "own_est.h"

// Your anchor's, as `ftmkit monitor` shows them.
const uint8_t ANCHOR_MAC[6] = {0x7c, 0xdf, 0xa1, 0x00, 0x00, 0x01};
const uint8_t ANCHOR_CHANNEL = 1;

own_est_t state;
QueueHandle_t reports;
wifi_ftm_report_entry_t entries[OWN_EST_MAX_FRAMES];

void onReport(arduino_event_t *event) { // in another task
    xQueueOverwrite(reports, &event->event_info.wifi_ftm_report);
}

void setup() {
    Serial.begin(115200);
    own_est_init(&state, OWN_EST_WINDOW_MS);
    reports = xQueueCreate(1, sizeof(wifi_event_ftm_report_t));
    WiFi.onEvent(onReport, ARDUINO_EVENT_WIFI_FTM_REPORT);
    WiFi.mode(WIFI_STA);
}

void loop() {
    // WiFi.initiateFTM() would do too, but its versions differ in how the frames are fetched.
    wifi_ftm_initiator_cfg_t request = {};
    memcpy(request.resp_mac, ANCHOR_MAC, 6);
    request.channel = ANCHOR_CHANNEL;
    request.frm_count = OWN_EST_FRAMES;
    request.burst_period = 2;
    request.use_get_report_api = true;
    if (esp_wifi_ftm_initiate_session(&request) != ESP_OK) {
        Serial.printf("the session did not start\n");
        delay(1000);
        return;
    }
    wifi_event_ftm_report_t report;
    if (!xQueueReceive(reports, &report, pdMS_TO_TICKS(4000))) {
        esp_wifi_ftm_end_session();
        if (!xQueueReceive(reports, &report, pdMS_TO_TICKS(1000))) {
            return;
        }
    }
    uint8_t count = report.ftm_report_num_entries;
    count = count < OWN_EST_MAX_FRAMES ? count : OWN_EST_MAX_FRAMES;
    bool hasFrames = esp_wifi_ftm_get_report(entries, count ? count : 1) == ESP_OK && count;

    own_est_begin(&state, hasFrames ? report.status : FTM_STATUS_NO_VALID_MSMT, report.rtt_raw, report.dist_est);
    for (int i = 0; i < count; i++) {
        own_est_add_frame(&state, entries[i].rtt, entries[i].rssi);
    }
    own_est_result_t result = own_est_finish(&state, report.peer_mac, millis());

    if (result.valid) {
        Serial.printf("%.2f m (%.2f to %.2f), filtered %.2f m %s\n", result.own_est_mm / 1e3, result.low_mm / 1e3,
                      result.high_mm / 1e3, result.filtered_mm / 1e3, own_est_flag_name(result.flag));
    } else {
        Serial.printf("no distance: status %d %s\n", (int)report.status, own_est_flag_name(result.flag));
    }
}
