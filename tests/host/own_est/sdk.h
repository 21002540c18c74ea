// What the examples use of ESP-IDF, FreeRTOS and Arduino-ESP32, beyond tests/board/idf.
#pragma once

#include <string.h>

#include "esp_wifi.h"

#define ESP_ERROR_CHECK(call) ((void)((call) == ESP_OK))
#define pdMS_TO_TICKS(ms) (ms)
#define WIFI_INIT_CONFIG_DEFAULT() {0}

typedef struct queue *QueueHandle_t;
QueueHandle_t xQueueCreate(unsigned length, unsigned item_size);
int xQueueOverwrite(QueueHandle_t queue, const void *item);
int xQueueReceive(QueueHandle_t queue, void *item, uint32_t ticks);

typedef struct {
    int magic;
} wifi_init_config_t;
esp_err_t esp_wifi_init(const wifi_init_config_t *config);
esp_err_t esp_wifi_start(void);
esp_err_t esp_event_loop_create_default(void);
esp_err_t nvs_flash_init(void);
int64_t esp_timer_get_time(void);

#ifdef __cplusplus
#define WIFI_STA WIFI_MODE_STA
enum arduino_event_id_t { ARDUINO_EVENT_WIFI_FTM_REPORT };
struct arduino_event_t {
    union {
        wifi_event_ftm_report_t wifi_ftm_report;
    } event_info;
};
extern struct WiFiClass {
    bool mode(wifi_mode_t mode);
    size_t onEvent(void (*handler)(arduino_event_t *event), arduino_event_id_t id);
} WiFi;
extern struct HardwareSerial {
    void begin(unsigned long baud);
    size_t printf(const char *format, ...) __attribute__((format(printf, 2, 3)));
} Serial;
unsigned long millis();
void delay(uint32_t ms);
#endif
