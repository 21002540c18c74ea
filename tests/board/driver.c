// A fake of ESP-IDF 5.5.3's Wi-Fi driver. It follows the library where that differs from its headers.
// It owns reports and scan results on the C heap, and posts events from a thread. What happens on the
// air it asks tests/support/air.py.
//
// A request is a line. The answer is `error busy_ms count`, and that many records of numbers.

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "py/gc.h"
#include "shared/runtime/pyexec.h"

#include "chip.h"
#include "esp_chip_info.h"
#include "esp_wifi.h"

#define REQUIRE(rule) \
    if (!(rule)) { \
        fprintf(stderr, "The driver was misused: " #rule "\n"); \
        abort(); \
    }

// Of ESP-IDF's heap: what Wi-Fi takes at its first start, as on a C3, and a guess at what its work needs.
#define START_BYTES (49 * 1024)
#define WORK_BYTES (4 * 1024)

size_t __sanitizer_get_current_allocated_bytes(void);

typedef struct event {
    struct event *next;
    uint64_t due_ms;
    wifi_event_ftm_report_t report;
    wifi_ftm_report_entry_t *entries;
} event_t;

esp_event_base_t const WIFI_EVENT = "WIFI_EVENT";

static FILE *air;
static int records; // of the last answer, still to be read

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static esp_event_handler_t handler;
static event_t *queue;
static bool delivering, in_session;
static uint8_t peer[6];
static wifi_ftm_report_entry_t *held; // the report that waits for esp_wifi_ftm_get_report
static int held_count, unfreed;

static int mode;
static bool initialised, started;
static wifi_ap_config_t ap = { .ssid = "ESP_OPEN", .channel = 1 };
static wifi_bandwidth_t bandwidths[] = { WIFI_BW_HT40, WIFI_BW_HT40 }; // by interface
static bool has_11ax[2];
static int offset_cm;
static wifi_ap_record_t *scanned;
static int scanned_count, scanned_next;

static long long number(void) {
    long long value;
    if (fscanf(air, "%lld", &value) != 1) {
        _exit(0); // the test has ended
    }
    return value;
}

static void numbers(uint8_t *bytes, int count) {
    for (int i = 0; i < count; i++) {
        bytes[i] = number();
    }
}

int driver_ask(const char *format, ...) {
    char line[640];
    va_list values;
    va_start(values, format);
    vsnprintf(line, sizeof(line), format, values);
    va_end(values);
    dprintf(fileno(air), "%llu %s\n", (unsigned long long)chip_now_ms(), line);
    int error = number();
    long long busy_ms = number();
    records = number();
    for (; busy_ms > 0; busy_ms -= 100) {
        chip_sleep_ms(MIN(busy_ms, 100)); // deaf to Ctrl-C, as the real calls are
    }
    return error;
}

size_t driver_answer(uint8_t *bytes, size_t room) {
    REQUIRE((size_t)records <= room);
    numbers(bytes, records);
    return records;
}

// Events

static void queue_events(void) {
    for (; records; records--) {
        event_t *event = calloc(1, sizeof(event_t));
        event->due_ms = chip_now_ms() + number();
        numbers(event->report.peer_mac, 6);
        event->report.status = number();
        event->report.rtt_raw = number();
        event->report.rtt_est = number();
        event->report.dist_est = number();
        int count = event->report.ftm_report_num_entries = number();
        event->entries = calloc(count, sizeof(wifi_ftm_report_entry_t));
        for (wifi_ftm_report_entry_t *e = event->entries; e < event->entries + count; e++) {
            e->rtt = number(), e->rssi = number();
            e->t1 = number(), e->t2 = number(), e->t3 = number(), e->t4 = number();
        }
        pthread_mutex_lock(&lock);
        event_t **place = &queue;
        while (*place && (*place)->due_ms <= event->due_ms) {
            place = &(*place)->next;
        }
        event->next = *place;
        *place = event;
        pthread_cond_broadcast(&changed);
        pthread_mutex_unlock(&lock);
    }
}

static bool event_due(void) {
    return queue && queue->due_ms <= chip_now_ms();
}

static void *event_task(void *unused) {
    (void)unused;
    pthread_mutex_lock(&lock);
    for (;;) {
        while (!event_due()) {
            pthread_cond_wait(&changed, &lock);
        }
        event_t *event = queue;
        queue = event->next;
        held = event->entries; // one that was not freed is lost here
        held_count = event->report.ftm_report_num_entries;
        unfreed++;
        if (event->report.status != FTM_STATUS_USER_TERM && !memcmp(event->report.peer_mac, peer, 6)) {
            in_session = false;
        }
        delivering = true;
        pthread_mutex_unlock(&lock);
        // The port turns the log off in the raw REPL.
        if (event->report.status == FTM_STATUS_NO_VALID_MSMT && pyexec_mode_kind != PYEXEC_MODE_RAW_REPL) {
            dprintf(STDOUT_FILENO, "E (%llu) wifi:No valid FTM Measurements found out of %d received measurements!\r\n",
                (unsigned long long)chip_now_ms(), held_count);
        }
        handler(NULL, WIFI_EVENT, WIFI_EVENT_FTM_REPORT, &event->report);
        free(event);
        pthread_mutex_lock(&lock);
        delivering = false;
        pthread_cond_broadcast(&changed);
    }
    return NULL;
}

// A sleep outlasts the events that fall due in it, however busy the computer is.
void driver_catch_up(void) {
    pthread_mutex_lock(&lock);
    while (event_due() || delivering) {
        pthread_cond_broadcast(&changed);
        pthread_cond_wait(&changed, &lock);
    }
    pthread_mutex_unlock(&lock);
}

void driver_start(void) {
    if (!strcmp(getenv("CHIP"), "ESP32C6")) {
        has_11ax[WIFI_IF_STA] = has_11ax[WIFI_IF_AP] = true;
        bandwidths[WIFI_IF_STA] = bandwidths[WIFI_IF_AP] = WIFI_BW_HT20;
    }
    air = fdopen(chip_setting("AIR"), "r");
    chip_thread(event_task);
}

esp_err_t esp_event_handler_register(esp_event_base_t base, int32_t id, esp_event_handler_t added, void *context) {
    REQUIRE(base == WIFI_EVENT && id == WIFI_EVENT_FTM_REPORT && !context && !handler);
    handler = added;
    return ESP_OK;
}

// Sessions

static esp_err_t need(int interface) {
    return !started ? ESP_ERR_WIFI_NOT_STARTED : mode & interface ? ESP_OK : ESP_ERR_WIFI_MODE;
}

static esp_err_t need_station(void) {
    return heap_free_bytes() < WORK_BYTES ? ESP_ERR_NO_MEM : need(WIFI_MODE_STA);
}

esp_err_t esp_wifi_ftm_initiate_session(wifi_ftm_initiator_cfg_t *wanted) {
    int frames = wanted->frm_count;
    REQUIRE(handler && wanted->use_get_report_api);
    if (frames % 8 || (frames > 32 && frames != 64) || wanted->burst_period == 1 || wanted->burst_period > 255) {
        return ESP_ERR_INVALID_ARG;
    }
    esp_wifi_ftm_end_session(); // one that still runs ends with USER_TERM
    esp_err_t error = need_station();
    pthread_mutex_lock(&lock);
    int kept = unfreed - delivering;
    pthread_mutex_unlock(&lock);
    REQUIRE(kept <= 0);
    const uint8_t *m = wanted->resp_mac;
    if (error == ESP_OK) {
        error = driver_ask("session %02x:%02x:%02x:%02x:%02x:%02x %d %d %d %d %zu", m[0], m[1], m[2], m[3],
            m[4], m[5], wanted->channel, frames, wanted->burst_period,
            20 * bandwidths[mode & WIFI_MODE_AP ? WIFI_IF_AP : WIFI_IF_STA], __sanitizer_get_current_allocated_bytes());
    }
    if (error == ESP_OK) {
        pthread_mutex_lock(&lock);
        in_session = true;
        memcpy(peer, m, 6);
        pthread_mutex_unlock(&lock);
        queue_events();
    }
    return error;
}

static bool drop_session(void) {
    pthread_mutex_lock(&lock);
    bool had_one = in_session;
    in_session = false;
    while (had_one && queue) {
        event_t *event = queue;
        queue = event->next;
        free(event->entries);
        free(event);
    }
    pthread_mutex_unlock(&lock);
    return had_one;
}

esp_err_t esp_wifi_ftm_end_session(void) {
    if (!drop_session()) {
        return ESP_FAIL;
    }
    esp_err_t error = driver_ask("end_session");
    queue_events();
    return error;
}

esp_err_t esp_wifi_ftm_get_report(wifi_ftm_report_entry_t *out, uint8_t count) {
    if (!out || !count) {
        return ESP_ERR_INVALID_ARG; // and nothing is freed
    }
    pthread_mutex_lock(&lock);
    REQUIRE(unfreed > 0 && held);
    memcpy(out, held, MIN(count, held_count) * sizeof(*out));
    free(held);
    held = NULL;
    unfreed--;
    pthread_mutex_unlock(&lock);
    return ESP_OK;
}

// Scans

esp_err_t esp_wifi_scan_start(const wifi_scan_config_t *config, bool block) {
    REQUIRE(block && !scanned);
    gc_info_t heap; // the firmware has just collected, so this is what it holds
    gc_info(&heap);
    esp_err_t error = need_station();
    if (error != ESP_OK || (error = driver_ask("scan %d %zu %d", config->channel, heap.used, chip_look_ups)) != ESP_OK) {
        return error;
    }
    scanned = calloc(records + 1, sizeof(*scanned));
    for (scanned_count = scanned_next = 0; scanned_count < records; scanned_count++) {
        wifi_ap_record_t *record = scanned + scanned_count;
        numbers(record->bssid, 6);
        numbers(record->ssid, number());
        record->primary = number(), record->second = number();
        record->rssi = number(), record->ftm_responder = number();
    }
    return ESP_OK;
}

esp_err_t esp_wifi_scan_get_ap_record(wifi_ap_record_t *record) {
    if (!scanned || scanned_next == scanned_count) {
        esp_wifi_clear_ap_list();
        return ESP_FAIL;
    }
    *record = scanned[scanned_next++];
    return ESP_OK;
}

esp_err_t esp_wifi_clear_ap_list(void) {
    free(scanned);
    scanned = NULL;
    return ESP_OK;
}

// The access point. The Air is told of every state in which it is on.

static esp_err_t announce(void) {
    return driver_ask("wifi %d %s -%s %d %d %d %d %d", driver_mode(), ap.ssid, ap.password, ap.authmode,
        ap.ftm_responder, ap.channel, 20 * bandwidths[WIFI_IF_AP], offset_cm);
}

int driver_mode(void) {
    return started ? mode : WIFI_MODE_NULL;
}

bool driver_set_mode(int wanted) {
    if (!(initialised = initialised || heap_take(START_BYTES))) {
        return false;
    }
    if (wanted != driver_mode()) {
        started = wanted != WIFI_MODE_NULL;
        mode = started ? wanted : mode;
        drop_session();
        announce();
    }
    return true;
}

esp_err_t esp_wifi_get_mode(wifi_mode_t *current) {
    *current = mode;
    return ESP_OK;
}

esp_err_t esp_wifi_set_mode(wifi_mode_t wanted) {
    mode = wanted;
    return announce();
}

esp_err_t esp_wifi_set_config(wifi_interface_t interface, wifi_config_t *config) {
    REQUIRE(interface == WIFI_IF_AP && config->ap.max_connection > 0);
    if (!(mode & WIFI_MODE_AP)) {
        return ESP_ERR_WIFI_MODE;
    }
    ap = config->ap;
    return announce();
}

// The Air may answer that the driver has dropped the key (1) or the responder flag (2).
esp_err_t esp_wifi_get_config(wifi_interface_t interface, wifi_config_t *config) {
    REQUIRE(interface == WIFI_IF_AP);
    int dropped = driver_ask("read_back");
    ap.authmode = dropped & 1 ? WIFI_AUTH_OPEN : ap.authmode;
    ap.ftm_responder = ap.ftm_responder && !(dropped & 2);
    config->ap = ap;
    return dropped ? announce() : ESP_OK;
}

esp_err_t esp_wifi_set_protocol(wifi_interface_t interface, uint8_t wanted) {
    REQUIRE(mode & 1 << interface);
    has_11ax[interface] = wanted & WIFI_PROTOCOL_11AX;
    return ESP_OK;
}

esp_err_t esp_wifi_set_bandwidth(wifi_interface_t interface, wifi_bandwidth_t wanted) {
    if (!started) {
        return ESP_OK; // and it is ignored
    }
    if (!(mode & 1 << interface) || (wanted == WIFI_BW_HT40 && has_11ax[interface])) {
        return ESP_ERR_INVALID_ARG;
    }
    bandwidths[interface] = wanted;
    return interface == WIFI_IF_AP ? announce() : ESP_OK;
}

esp_err_t esp_wifi_get_bandwidth(wifi_interface_t interface, wifi_bandwidth_t *current) {
    *current = bandwidths[interface];
    return ESP_OK;
}

esp_err_t esp_wifi_ftm_resp_set_offset(int16_t wanted_cm) {
    REQUIRE(need(WIFI_MODE_AP) == ESP_OK);
    offset_cm = wanted_cm;
    return announce();
}

void esp_chip_info(esp_chip_info_t *info) {
    info->revision = chip_setting("REVISION");
}

const char *esp_err_to_name(esp_err_t error) {
    return error == ESP_ERR_NOT_SUPPORTED ? "ESP_ERR_NOT_SUPPORTED"
        : error == ESP_ERR_NO_MEM ? "ESP_ERR_NO_MEM"
        : error == ESP_ERR_INVALID_ARG ? "ESP_ERR_INVALID_ARG"
        : error == ESP_ERR_WIFI_NOT_STARTED ? "ESP_ERR_WIFI_NOT_STARTED"
        : error == ESP_ERR_WIFI_MODE ? "ESP_ERR_WIFI_MODE" : "ESP_FAIL";
}
