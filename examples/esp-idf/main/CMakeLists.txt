idf_component_register(SRCS "main.c" "own_est.c" PRIV_REQUIRES esp_event esp_timer esp_wifi nvs_flash)
