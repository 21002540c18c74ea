# MicroPython for QEMU, configured as on the ESP32.
# make ARCH=xtensawin TOP=source BUILD=folder RUNTIME=folder [USER_C_MODULES=folder]
include $(TOP)/py/mkenv.mk

CC = ../$(ARCH)-gcc
CPP = $(CC) -E
ECHO = @:

include $(TOP)/py/py.mk

# The ESP32 port builds all at -O2, the virtual machine too.
CSUPEROPT =
CFLAGS += -I. -I../runtime -I$(BUILD) -I$(TOP) -std=gnu11 -O2 -DNDEBUG -ffunction-sections -Wall -Werror

# The RP2 and STM32 ports build for size, but for the virtual machine and the collector.
ifneq ($(filter arm%, $(ARCH)),)
CSUPEROPT = -O2
CFLAGS += -Os
LDFLAGS += -T../runtime/cortex_m.ld -L$(RUNTIME)
endif

SRC = main.c files.c modchip.c threads.c $(addprefix shared/libc/, printf.c string0.c) \
	$(addprefix extmod/, modbinascii.c modjson.c moductypes.c vfs_reader.c)
SRC_QSTR += $(filter-out shared/%, $(SRC))
OBJ = $(PY_O) $(addprefix $(BUILD)/, $(SRC:.c=.o) lib/uzlib/crc32.o)

all: $(BUILD)/micropython

# Picolibc's memcpy moves bytes, where the chips' and this one move words.
$(BUILD)/shared/libc/string0.o: CFLAGS += -fno-builtin -Wno-nonnull-compare

$(BUILD)/micropython: $(OBJ) $(wildcard $(RUNTIME)/*.a) $(RUNTIME)/system.o
	$(CC) -nostdlib -Wl,--gc-sections,--no-relax -o $@ $(filter %.o, $^) $(LDFLAGS) -lm -lc -lgcc

include $(TOP)/py/mkrules.mk
