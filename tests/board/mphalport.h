#include <errno.h>

#include "shared/runtime/interrupt_char.h"
