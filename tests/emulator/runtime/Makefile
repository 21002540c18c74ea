# What programs link with, and the instruction counter. make ARCH=xtensawin TOP=source BUILD=folder
CC = ../$(ARCH)-gcc
CFLAGS = -O2 -fno-strict-aliasing
vpath %.c $(TOP)/lib/libm $(TOP)/shared/libc

all: $(BUILD)/system.o $(BUILD)/counter.so

$(BUILD)/counter.so: ../counter.c system.h
	cc -O2 -Wall -Werror -shared -fpic -o $@ $<

$(BUILD)/system.o: $(if $(filter arm%, $(ARCH)), cortex_m.c cortex_m.ld, system.c) system.h
	$(CC) $(CFLAGS) -c -o $@ $<

$(BUILD)/%.o: %.c
	$(CC) $(CFLAGS) -c -o $@ $<

$(BUILD)/%.o: %.S
	$(CC) -c -o $@ $<

# MicroPython's own small libraries.
LIBM = $(filter-out thumb_%, $(basename $(notdir $(wildcard $(TOP)/lib/libm/*.c))))
$(BUILD)/string0.o: CFLAGS += -fno-builtin
$(BUILD)/libc.a: $(BUILD)/string0.o
$(BUILD)/libm.a: $(LIBM:%=$(BUILD)/%.o)

$(BUILD)/%.a:
	$(AR) rcs $@ $^

# With them, ARM needs only Newlib's headers, and not its 45 MB of libraries.
ifneq ($(filter arm%, $(ARCH)),)
AR = arm-none-eabi-ar
all: $(BUILD)/libc.a $(BUILD)/libm.a
endif

# Debian's Xtensa libraries have the call0 convention, so these take their place.
ifeq ($(ARCH),xtensawin)
AR = xtensa-lx106-elf-ar
all: $(BUILD)/libc.a $(BUILD)/libm.a $(BUILD)/libgcc.a

LIBGCC = divsi3 modsi3 udivsi3 umodsi3 umulsidi3 ashldi3 ashrdi3 lshrdi3 bswapsi2 bswapdi2 \
	truncdfsf2 extendsfdf2 $(foreach f, sf df, \
	neg$(f)2 addsub$(f)3 mul$(f)3 div$(f)3 cmp$(f)2 fix$(f)si fix$(f)di fixuns$(f)si fixuns$(f)di floatsi$(f) floatdi$(f))

$(BUILD)/libc.a: $(BUILD)/setjmp.o
$(BUILD)/libgcc.a: $(LIBGCC:%=$(BUILD)/_%.o) $(BUILD)/muldi3.o

$(BUILD)/_%.o: $(BUILD)/lib1funcs.S xtensa-config.h
	$(CC) -I. -DL_$* -c -o $@ $<

$(BUILD)/lib1funcs.S:
	tar -xmf /usr/src/gcc-12/gcc-12.*.tar.xz -C $(BUILD) --strip-components=4 --wildcards '*/libgcc/config/xtensa/*.S'
endif
