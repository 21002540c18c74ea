// MicroPython includes this twice.
#ifndef FTMKIT_BOARD_H
#define FTMKIT_BOARD_H

#include "boards/ESP32_GENERIC_S2/mpconfigboard.h"

#undef MICROPY_HW_BOARD_NAME
#define MICROPY_HW_BOARD_NAME "ftmkit-esp32s2"

#endif
