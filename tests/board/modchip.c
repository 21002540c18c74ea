// _chip: the hardware under the stand-ins in modules/.

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "extmod/vfs.h"
#include "py/gc.h"
#include "py/runtime.h"

#include "chip.h"

#define BLOCK_BYTES (4096)

// A file that outlives the process, as flash and RTC memory outlive a reset.
static uint8_t *mapped(const char *name, size_t *size) {
    int file = open(name, O_RDWR);
    *size = lseek(file, 0, SEEK_END);
    uint8_t *bytes = mmap(NULL, *size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    return bytes;
}

static mp_obj_t rtc_memory(void) {
    size_t size;
    uint8_t *bytes = mapped("rtc", &size);
    return mp_obj_new_bytearray_by_ref(size, bytes);
}
static MP_DEFINE_CONST_FUN_OBJ_0(rtc_memory_obj, rtc_memory);

// The module is itself the flash's block device. It is C so that Ctrl-C cannot land inside it.
static size_t flash_bytes;

static uint8_t *flash_at(mp_obj_t block, mp_int_t offset) {
    static uint8_t *flash;
    if (!flash) {
        flash = mapped("flash", &flash_bytes);
    }
    return flash + mp_obj_get_int(block) * BLOCK_BYTES + offset;
}

static mp_obj_t readblocks(mp_obj_t block, mp_obj_t buffer, mp_obj_t offset) {
    mp_buffer_info_t info;
    mp_get_buffer_raise(buffer, &info, MP_BUFFER_WRITE);
    memcpy(info.buf, flash_at(block, mp_obj_get_int(offset)), info.len);
    return mp_const_none;
}
static MP_DEFINE_CONST_FUN_OBJ_3(readblocks_obj, readblocks);

static mp_obj_t writeblocks(mp_obj_t block, mp_obj_t buffer, mp_obj_t offset) {
    mp_buffer_info_t info;
    mp_get_buffer_raise(buffer, &info, MP_BUFFER_READ);
    uint8_t *flash = flash_at(block, mp_obj_get_int(offset));
    for (size_t i = 0; i < info.len; i++) {
        flash[i] &= ((uint8_t *)info.buf)[i]; // writing only clears bits
    }
    return mp_const_none;
}
static MP_DEFINE_CONST_FUN_OBJ_3(writeblocks_obj, writeblocks);

static mp_obj_t ioctl(mp_obj_t operation, mp_obj_t block) {
    uint8_t *flash = flash_at(block, 0);
    switch (mp_obj_get_int(operation)) {
        case MP_BLOCKDEV_IOCTL_BLOCK_COUNT:
            return MP_OBJ_NEW_SMALL_INT(flash_bytes / BLOCK_BYTES);
        case MP_BLOCKDEV_IOCTL_BLOCK_SIZE:
            return MP_OBJ_NEW_SMALL_INT(BLOCK_BYTES);
        case MP_BLOCKDEV_IOCTL_BLOCK_ERASE:
            memset(flash, 0xff, BLOCK_BYTES);
    }
    return MP_OBJ_NEW_SMALL_INT(0);
}
static MP_DEFINE_CONST_FUN_OBJ_2(ioctl_obj, ioctl);

static mp_obj_t setting(mp_obj_t name) {
    return mp_obj_new_str_from_cstr(getenv(mp_obj_str_get_str(name)));
}
static MP_DEFINE_CONST_FUN_OBJ_1(setting_obj, setting);

static mp_obj_t answer(void) {
    uint8_t bytes[300];
    return mp_obj_new_bytes(bytes, driver_answer(bytes, sizeof(bytes)));
}

static mp_obj_t urandom(mp_obj_t size) {
    driver_ask("random %d %d", driver_mode(), (int)mp_obj_get_int(size));
    return answer();
}
static MP_DEFINE_CONST_FUN_OBJ_1(urandom_obj, urandom);

static mp_obj_t watchdog(size_t n_args, const mp_obj_t *args) {
    if (n_args) {
        watchdog_set(mp_obj_get_int(args[0]));
    }
    watchdog_feed();
    return mp_const_none;
}
static MP_DEFINE_CONST_FUN_OBJ_VAR_BETWEEN(watchdog_obj, 0, 1, watchdog);

static mp_obj_t reset(size_t n_args, const mp_obj_t *args) {
    if (n_args) {
        driver_ask("deep_sleep %ld %d", (long)mp_obj_get_int(args[0]), driver_mode());
    }
    _exit(n_args ? EXIT_DEEP_SLEEP : EXIT_RESET);
}
static MP_DEFINE_CONST_FUN_OBJ_VAR_BETWEEN(reset_obj, 0, 1, reset);

static mp_obj_t wifi_mode(size_t n_args, const mp_obj_t *args) {
    if (n_args && !driver_set_mode(mp_obj_get_int(args[0]))) {
        mp_raise_msg(&mp_type_OSError, MP_ERROR_TEXT("WiFi Out of Memory"));
    }
    return MP_OBJ_NEW_SMALL_INT(driver_mode());
}
static MP_DEFINE_CONST_FUN_OBJ_VAR_BETWEEN(wifi_mode_obj, 0, 1, wifi_mode);

static mp_obj_t idf_heap(void) {
    mp_obj_t items[] = { MP_OBJ_NEW_SMALL_INT(heap_free_bytes()), MP_OBJ_NEW_SMALL_INT(gc_get_max_new_split()) };
    return mp_obj_new_tuple(MP_ARRAY_SIZE(items), items);
}
static MP_DEFINE_CONST_FUN_OBJ_0(idf_heap_obj, idf_heap);

int chip_look_ups;

#define COUNTED(name, parameters, arguments) \
    int __real_##name parameters; \
    int __wrap_##name parameters { \
        chip_look_ups++; \
        return __real_##name arguments; \
    }

COUNTED(lfs2_stat, (void *fs, char *path, void *info), (fs, path, info))
COUNTED(lfs2_dir_open, (void *fs, void *dir, char *path), (fs, dir, path))
COUNTED(lfs2_file_opencfg, (void *fs, void *file, char *path, int flags, void *config), (fs, file, path, flags, config))

// ask(request, bytes that follow it in hexadecimal): the bytes of the answer.
static mp_obj_t ask(size_t n_args, const mp_obj_t *args) {
    char digits[2 * 250 + 1] = "";
    mp_buffer_info_t data = { .len = 0 };
    if (n_args > 1) {
        mp_get_buffer_raise(args[1], &data, MP_BUFFER_READ);
    }
    for (size_t i = 0; i < data.len; i++) {
        snprintf(digits + 2 * i, 3, "%02x", ((uint8_t *)data.buf)[i]);
    }
    driver_ask("%s %s", mp_obj_str_get_str(args[0]), digits);
    return answer();
}
static MP_DEFINE_CONST_FUN_OBJ_VAR_BETWEEN(ask_obj, 1, 2, ask);

// Stock MicroPython has no _ftm. network.py still scans with it, as _chip.ftm.
extern const mp_obj_module_t ftm_module;
mp_obj_t __real_mp_module_get_builtin(qstr name, bool extensible);

mp_obj_t __wrap_mp_module_get_builtin(qstr name, bool extensible) {
    bool hidden = name == MP_QSTR__ftm && !strcmp(getenv("IMAGE"), "stock");
    return hidden ? MP_OBJ_NULL : __real_mp_module_get_builtin(name, extensible);
}

static const mp_rom_map_elem_t globals_table[] = {
    { MP_ROM_QSTR(MP_QSTR_ftm), MP_ROM_PTR(&ftm_module) },
    { MP_ROM_QSTR(MP_QSTR___name__), MP_ROM_QSTR(MP_QSTR__chip) },
    { MP_ROM_QSTR(MP_QSTR_rtc_memory), MP_ROM_PTR(&rtc_memory_obj) },
    { MP_ROM_QSTR(MP_QSTR_readblocks), MP_ROM_PTR(&readblocks_obj) },
    { MP_ROM_QSTR(MP_QSTR_writeblocks), MP_ROM_PTR(&writeblocks_obj) },
    { MP_ROM_QSTR(MP_QSTR_ioctl), MP_ROM_PTR(&ioctl_obj) },
    { MP_ROM_QSTR(MP_QSTR_setting), MP_ROM_PTR(&setting_obj) },
    { MP_ROM_QSTR(MP_QSTR_urandom), MP_ROM_PTR(&urandom_obj) },
    { MP_ROM_QSTR(MP_QSTR_watchdog), MP_ROM_PTR(&watchdog_obj) },
    { MP_ROM_QSTR(MP_QSTR_reset), MP_ROM_PTR(&reset_obj) },
    { MP_ROM_QSTR(MP_QSTR_wifi_mode), MP_ROM_PTR(&wifi_mode_obj) },
    { MP_ROM_QSTR(MP_QSTR_idf_heap), MP_ROM_PTR(&idf_heap_obj) },
    { MP_ROM_QSTR(MP_QSTR_ask), MP_ROM_PTR(&ask_obj) },
};
static MP_DEFINE_CONST_DICT(globals, globals_table);

const mp_obj_module_t chip_module = {
    .base = { &mp_type_module },
    .globals = (mp_obj_dict_t *)&globals,
};

MP_REGISTER_MODULE(MP_QSTR__chip, chip_module);
