include(${CMAKE_SOURCE_DIR}/boards/ESP32_GENERIC_S2/mpconfigboard.cmake)
list(APPEND SDKCONFIG_DEFAULTS ${CMAKE_CURRENT_LIST_DIR}/../sdkconfig.ftm)
