// MicroPython includes this twice.
#ifndef FTMKIT_BOARD_H
#define FTMKIT_BOARD_H

#include "boards/ESP32_GENERIC_C3/mpconfigboard.h"

#undef MICROPY_HW_BOARD_NAME
#define MICROPY_HW_BOARD_NAME "ftmkit-esp32c3"

#define MICROPY_PY_BLUETOOTH (0) // as in sdkconfig.ftm

#endif
