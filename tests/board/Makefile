# The test board: a MicroPython port for Linux that behaves as the ESP32 port does, with the real
# C module and a fake Wi-Fi driver. make TOP=micropython/source BUILD=folder
include $(TOP)/py/mkenv.mk

MODULE = ../../firmware/cmodule
MBEDTLS = $(TOP)/../mbedtls-source
TARGET = -m32 -msse2 -mfpmath=sse -mstackrealign -fno-pie -fsanitize=address
FROZEN_MANIFEST = manifest.py
MPY_LIB_DIR = $(TOP)# nothing is taken from micropython-lib, which Debian leaves out
MICROPY_VFS_LFS2 = 1

include $(TOP)/py/py.mk
include $(TOP)/extmod/extmod.mk

INCLUDES = -I. -Iidf -I$(BUILD) -I$(TOP) -isystem $(MBEDTLS)/include -DMBEDTLS_CONFIG_FILE=\"ccm_only.h\"
# The warnings are for our code: MicroPython's own headers count as the system's.
STRICT = -Wall -Wextra -Werror -isystem $(TOP)
CFLAGS += $(TARGET) $(INCLUDES) -std=gnu11 -O1 -g1
# The collector scans the real stack, and an exception returns to a frame that must be as it was.
CFLAGS += --param asan-use-after-return=0 -fno-caller-saves -fno-ira-share-spill-slots

OURS = main.c console.c clock.c heap.c modchip.c driver.c modftm.c
CCM = aes.c block_cipher.c ccm.c constant_time.c platform_util.c
WRAPPED = mp_module_get_builtin lfs2_stat lfs2_file_opencfg lfs2_dir_open
SHARED = $(addprefix shared/, readline/readline.c timeutils/timeutils.c $(addprefix runtime/, \
	gchelper_generic.c interrupt_char.c pyexec.c stdout_helpers.c sys_stdio_mphal.c))
vpath modftm.c $(MODULE)
vpath %.c $(MBEDTLS)/library
SRC_QSTR += modchip.c $(MODULE)/modftm.c $(SHARED)
OBJ = $(PY_O) $(addprefix $(BUILD)/, $(OURS:.c=.o) $(CCM:.c=.o) $(SHARED:.c=.o))

all: $(BUILD)/board $(BUILD)/stock

$(addprefix $(BUILD)/, $(OURS:.c=.o)): private CFLAGS += $(STRICT) -fsanitize=undefined -fno-sanitize-recover=all

# These touch only the Python heap, which is one block to the sanitizer, and take most of the time.
$(addprefix $(BUILD)/py/, gc.o map.o qstr.o vm.o): private CFLAGS += -O2 -fno-sanitize=all

# ftmkit's image has the firmware frozen, from $(BUILD)/frozen. A stock one has not even its names.
$(BUILD)/image/frozen_content.c: FORCE $(BUILD)/frozen_content.c
	mkdir -p $(@D) && ln -sfn ../genhdr $(@D)/genhdr
	$(MAKE_MANIFEST) -o $@ $(MANIFEST_VARIABLES) -b $(@D) manifest.py $(BUILD)/frozen/manifest.py

$(BUILD)/image/frozen_content.o: $(BUILD)/image/frozen_content.c
	$(CC) $(CFLAGS) -c $< -o $@

$(BUILD)/stock: $(OBJ)
$(BUILD)/board: $(filter-out %/frozen_content.o, $(OBJ)) $(BUILD)/image/frozen_content.o
$(BUILD)/board $(BUILD)/stock:
	$(CC) $(TARGET) -no-pie -o $@ $^ -fsanitize=undefined -pthread -lm $(WRAPPED:%=-Wl,--wrap=%)

# make cross CROSS_CC="compiler and flags" OUT=modftm.o
cross:
	$(CROSS_CC) $(INCLUDES) $(STRICT) -std=gnu17 -O2 -DMICROPY_NLR_SETJMP=1 -c $(MODULE)/modftm.c -o $(OUT)

include $(TOP)/py/mkrules.mk
