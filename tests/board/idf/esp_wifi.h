// The names and types of ESP-IDF 5.5 that the C module uses, and no more.
#pragma once

#include <stdbool.h>

#include "esp_event.h"

enum { ESP_ERR_WIFI_NOT_STARTED = 0x3002, ESP_ERR_WIFI_MODE = 0x3005 };
enum { WIFI_EVENT_FTM_REPORT = 17 };
enum { WIFI_PROTOCOL_11B = 1, WIFI_PROTOCOL_11G = 2, WIFI_PROTOCOL_11N = 4, WIFI_PROTOCOL_11AX = 0x40 };
extern esp_event_base_t const WIFI_EVENT;

typedef enum { WIFI_MODE_NULL, WIFI_MODE_STA, WIFI_MODE_AP, WIFI_MODE_APSTA } wifi_mode_t;
typedef enum { WIFI_IF_STA, WIFI_IF_AP } wifi_interface_t;
typedef enum { WIFI_AUTH_OPEN, WIFI_AUTH_WPA2_PSK = 3 } wifi_auth_mode_t;
typedef enum { WIFI_BW_HT20 = 1, WIFI_BW_HT40 } wifi_bandwidth_t;
typedef enum { WIFI_SECOND_CHAN_NONE, WIFI_SECOND_CHAN_ABOVE } wifi_second_chan_t;
typedef enum { FTM_STATUS_SUCCESS, FTM_STATUS_NO_VALID_MSMT = 5, FTM_STATUS_USER_TERM } wifi_ftm_status_t;

typedef struct {
    uint8_t channel;
    bool show_hidden;
} wifi_scan_config_t;

typedef struct {
    uint8_t bssid[6], ssid[33], primary;
    wifi_second_chan_t second;
    int8_t rssi;
    uint32_t ftm_responder : 1;
} wifi_ap_record_t;

typedef struct {
    uint8_t ssid[32], password[64], ssid_len, channel;
    wifi_auth_mode_t authmode;
    uint8_t max_connection;
    bool ftm_responder;
} wifi_ap_config_t;

typedef union {
    wifi_ap_config_t ap;
} wifi_config_t;

typedef struct {
    uint8_t resp_mac[6], channel, frm_count;
    uint16_t burst_period;
    bool use_get_report_api;
} wifi_ftm_initiator_cfg_t;

typedef struct {
    uint8_t dlog_token;
    int8_t rssi;
    uint32_t rtt;
    uint64_t t1, t2, t3, t4;
} wifi_ftm_report_entry_t;

typedef struct {
    uint8_t peer_mac[6];
    wifi_ftm_status_t status;
    uint32_t rtt_raw, rtt_est, dist_est;
    uint8_t ftm_report_num_entries;
} wifi_event_ftm_report_t;

esp_err_t esp_wifi_scan_start(const wifi_scan_config_t *config, bool block);
esp_err_t esp_wifi_scan_get_ap_record(wifi_ap_record_t *record);
esp_err_t esp_wifi_clear_ap_list(void);
esp_err_t esp_wifi_ftm_initiate_session(wifi_ftm_initiator_cfg_t *config);
esp_err_t esp_wifi_ftm_end_session(void);
esp_err_t esp_wifi_ftm_get_report(wifi_ftm_report_entry_t *report, uint8_t count);
esp_err_t esp_wifi_ftm_resp_set_offset(int16_t offset_cm);
esp_err_t esp_wifi_get_mode(wifi_mode_t *mode);
esp_err_t esp_wifi_set_mode(wifi_mode_t mode);
esp_err_t esp_wifi_set_config(wifi_interface_t interface, wifi_config_t *config);
esp_err_t esp_wifi_get_config(wifi_interface_t interface, wifi_config_t *config);
esp_err_t esp_wifi_set_protocol(wifi_interface_t interface, uint8_t protocols);
esp_err_t esp_wifi_set_bandwidth(wifi_interface_t interface, wifi_bandwidth_t bandwidth);
esp_err_t esp_wifi_get_bandwidth(wifi_interface_t interface, wifi_bandwidth_t *bandwidth);
