${hash_header}
# Builds ${name}.mpy here: make MPY_DIR=micropython/source [ARCH=${arch}] [CROSS=compiler-prefix-]
MOD = ${name}
SRC = binding.c floats.py
ARCH ?= ${arch}
BUILD = build-$$(ARCH)
GIVEN_CROSS := $$(CROSS)

include $$(MPY_DIR)/py/dynruntime.mk

# The S2 lacks the loop instructions that the first ESP32's compiler emits.
ifeq ($$(ARCH),xtensawin)
CROSS = xtensa-esp32s2-elf-
endif
CROSS := $$(or $$(GIVEN_CROSS),$$(CROSS))
# Jump threading would triple the code of a tree's branches, and there is no memset to call.
CFLAGS += -O2 -fno-thread-jumps -fno-tree-loop-distribute-patterns
MPY_CROSS = mpy-cross

# It may be another architecture's.
.PHONY: $$(MOD).mpy
