// Prints the distance to each FTM responder in reach. For ESP-IDF 5.5; it has not run on a chip.
// First write own_est.c and own_est.h here: ftmkit compile model.json --target c -o main

#include <stdio.h>
#include <string.h>

#include "esp_event.h"
#include "esp_timer.h"
#include "esp_wifi.h"
#include "freertos/FreeRTOS.h"
#include "freertos/queue.h"
#include "nvs_flash.h"

#include "own_est.h"

static own_est_t state; // static, as it would fill the task's stack
static QueueHandle_t reports;
static uint8_t macs[OWN_EST_MAX_ANCHORS][6], channels[OWN_EST_MAX_ANCHORS];

static void on_report(void *context, esp_event_base_t base, int32_t id, void *report) {
    (void)context, (void)base, (void)id;
    xQueueOverwrite(reports, report);
}

static int scan(void) {
    int count = 0;
    wifi_ap_record_t record;
    ESP_ERROR_CHECK(esp_wifi_scan_start(NULL, true));
    while (esp_wifi_scan_get_ap_record(&record) == ESP_OK) {
        if (record.ftm_responder && count < OWN_EST_MAX_ANCHORS) {
            memcpy(macs[count], record.bssid, 6);
            channels[count++] = record.primary;
        }
    }
    own_est_scanned(&state, (const uint8_t *)macs, count);
    return count;
}

static void measure(const uint8_t mac[6], uint8_t channel) {
    static wifi_ftm_report_entry_t entries[OWN_EST_MAX_FRAMES];
    wifi_event_ftm_report_t report;
    wifi_ftm_initiator_cfg_t request = {
        .channel = channel, .frm_count = OWN_EST_FRAMES, .burst_period = 2, .use_get_report_api = true,
    };
    memcpy(request.resp_mac, mac, 6);
    if (esp_wifi_ftm_initiate_session(&request) != ESP_OK) {
        puts("the session did not start");
        return;
    }
    if (!xQueueReceive(reports, &report, pdMS_TO_TICKS(4000))) {
        esp_wifi_ftm_end_session();
        if (!xQueueReceive(reports, &report, pdMS_TO_TICKS(1000))) {
            return;
        }
    }
    uint8_t count = report.ftm_report_num_entries;
    count = count < OWN_EST_MAX_FRAMES ? count : OWN_EST_MAX_FRAMES;
    bool has_frames = esp_wifi_ftm_get_report(entries, count ? count : 1) == ESP_OK && count;

    own_est_begin(&state, has_frames ? report.status : FTM_STATUS_NO_VALID_MSMT, report.rtt_raw, report.dist_est);
    for (int i = 0; i < count; i++) {
        own_est_add_frame(&state, entries[i].rtt, entries[i].rssi);
    }
    own_est_result_t result = own_est_finish(&state, report.peer_mac, (uint32_t)(esp_timer_get_time() / 1000));

    printf("%02x:%02x  ", report.peer_mac[4], report.peer_mac[5]);
    if (result.valid) {
        printf("%ld mm (%ld to %ld), filtered %ld mm %s\n", (long)result.own_est_mm, (long)result.low_mm,
               (long)result.high_mm, (long)result.filtered_mm, own_est_flag_name(result.flag));
    } else {
        printf("no distance: status %d %s\n", (int)report.status, own_est_flag_name(result.flag));
    }
}

void app_main(void) {
    wifi_init_config_t config = WIFI_INIT_CONFIG_DEFAULT();
    own_est_init(&state, OWN_EST_WINDOW_MS);
    reports = xQueueCreate(1, sizeof(wifi_event_ftm_report_t));
    ESP_ERROR_CHECK(nvs_flash_init());
    ESP_ERROR_CHECK(esp_event_loop_create_default());
    ESP_ERROR_CHECK(esp_event_handler_register(WIFI_EVENT, WIFI_EVENT_FTM_REPORT, on_report, NULL));
    ESP_ERROR_CHECK(esp_wifi_init(&config));
    ESP_ERROR_CHECK(esp_wifi_set_mode(WIFI_MODE_STA));
    ESP_ERROR_CHECK(esp_wifi_start());
    for (;;) {
        int count = scan();
        printf("%d responders\n", count);
        for (int session = 0; session < 100 * count; session++) {
            measure(macs[session % count], channels[session % count]);
        }
    }
}
