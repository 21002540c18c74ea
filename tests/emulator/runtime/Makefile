# What programs link with, and the instruction counter. make ARCH=xtensawin TOP=source BUILD=folder
CC = ../$(ARCH)-gcc
CFLAGS = -O2 -fno-strict-aliasing
vpath %.c $(TOP)/lib/libm $(TOP)/shared/libc

all: $(BUILD)/system.o $(BUILD)/counter.so

$(BUILD)/counter.so: ../counter.c system.h
	cc -O2 -Wall -Werror -shared -fpic -o $@ $<

$(BUILD)/system.o: system.h

$(BUILD)/%.o: %.c
	$(CC) $(CFLAGS) -c -o $@ $<

$(BUILD)/%.o: %.S
	$(CC) -c -o $@ $<

# Debian's Xtensa libraries have the call0 convention, so these take their place.
ifeq ($(ARCH),xtensawin)
all: $(BUILD)/libc.a $(BUILD)/libm.a $(BUILD)/libgcc.a

LIBM = $(filter-out thumb_%, $(basename $(notdir $(wildcard $(TOP)/lib/libm/*.c))))
LIBGCC = divsi3 modsi3 udivsi3 umodsi3 umulsidi3 ashldi3 ashrdi3 lshrdi3 bswapsi2 bswapdi2 \
	truncdfsf2 extendsfdf2 $(foreach f, sf df, \
	neg$(f)2 addsub$(f)3 mul$(f)3 div$(f)3 cmp$(f)2 fix$(f)si fix$(f)di fixuns$(f)si fixuns$(f)di floatsi$(f) floatdi$(f))

$(BUILD)/string0.o: CFLAGS += -fno-builtin
$(BUILD)/libc.a: $(BUILD)/string0.o $(BUILD)/setjmp.o
$(BUILD)/libm.a: $(LIBM:%=$(BUILD)/%.o)
$(BUILD)/libgcc.a: $(LIBGCC:%=$(BUILD)/_%.o) $(BUILD)/muldi3.o

$(BUILD)/%.a:
	xtensa-lx106-elf-ar rcs $@ $^

$(BUILD)/_%.o: $(BUILD)/lib1funcs.S xtensa-config.h
	$(CC) -I. -DL_$* -c -o $@ $<

$(BUILD)/lib1funcs.S:
	tar -xmf /usr/src/gcc-12/gcc-12.*.tar.xz -C $(BUILD) --strip-components=4 --wildcards '*/libgcc/config/xtensa/*.S'
endif
