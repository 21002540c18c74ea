// MicroPython includes this twice.
#ifndef FTMKIT_BOARD_H
#define FTMKIT_BOARD_H

#include "boards/ESP32_GENERIC_S3/mpconfigboard.h"

#undef MICROPY_HW_BOARD_NAME
#define MICROPY_HW_BOARD_NAME "ftmkit-esp32s3"

#define MICROPY_PY_BLUETOOTH (0) // as in sdkconfig.ftm

#endif
