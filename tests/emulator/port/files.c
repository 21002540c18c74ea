// The host's files, for reading only.

#include <string.h>

#include "py/builtin.h"
#include "py/mperrno.h"
#include "py/runtime.h"
#include "py/stream.h"

#include "system.h"

typedef struct {
    mp_obj_base_t base;
    int number;
} file_t;

static mp_uint_t file_read(mp_obj_t self, void *buffer, mp_uint_t size, int *error) {
    int count = sys_read(((file_t *)self)->number, buffer, size);
    if (count < 0) {
        *error = -count;
        return MP_STREAM_ERROR;
    }
    return count;
}

static mp_uint_t file_ioctl(mp_obj_t self, mp_uint_t request, uintptr_t argument, int *error) {
    if (request != MP_STREAM_CLOSE) {
        *error = MP_EINVAL;
        return MP_STREAM_ERROR;
    }
    file_t *file = self;
    sys_close(file->number);
    file->number = -1;
    return 0;
}

static const mp_rom_map_elem_t methods_table[] = {
    { MP_ROM_QSTR(MP_QSTR_read), MP_ROM_PTR(&mp_stream_read_obj) },
    { MP_ROM_QSTR(MP_QSTR_readinto), MP_ROM_PTR(&mp_stream_readinto_obj) },
    { MP_ROM_QSTR(MP_QSTR_readline), MP_ROM_PTR(&mp_stream_unbuffered_readline_obj) },
    { MP_ROM_QSTR(MP_QSTR_close), MP_ROM_PTR(&mp_stream_close_obj) },
    { MP_ROM_QSTR(MP_QSTR___enter__), MP_ROM_PTR(&mp_identity_obj) },
    { MP_ROM_QSTR(MP_QSTR___exit__), MP_ROM_PTR(&mp_stream___exit___obj) },
};
static MP_DEFINE_CONST_DICT(methods, methods_table);

static const mp_stream_p_t binary = { .read = file_read, .ioctl = file_ioctl };
static const mp_stream_p_t text = { .read = file_read, .ioctl = file_ioctl, .is_text = true };
static MP_DEFINE_CONST_OBJ_TYPE(binary_type, MP_QSTR_FileIO, MP_TYPE_FLAG_ITER_IS_STREAM, protocol, &binary, locals_dict, &methods);
static MP_DEFINE_CONST_OBJ_TYPE(text_type, MP_QSTR_TextIOWrapper, MP_TYPE_FLAG_ITER_IS_STREAM, protocol, &text, locals_dict, &methods);

mp_obj_t mp_vfs_open(size_t count, const mp_obj_t *arguments, mp_map_t *keywords) {
    const char *mode = count > 1 ? mp_obj_str_get_str(arguments[1]) : "r";
    if (mode[0] != 'r') {
        mp_raise_OSError(MP_EROFS);
    }
    file_t *file = mp_obj_malloc(file_t, strchr(mode, 'b') ? &binary_type : &text_type);
    file->number = sys_open(mp_obj_str_get_str(arguments[0]));
    if (file->number < 0) {
        mp_raise_OSError(-file->number);
    }
    return file;
}
MP_DEFINE_CONST_FUN_OBJ_KW(mp_builtin_open_obj, 1, mp_vfs_open);

static bool exists(const char *path) {
    int number = sys_open(path);
    if (number >= 0) {
        sys_close(number);
    }
    return number >= 0;
}

mp_import_stat_t mp_import_stat(const char *path) {
    if (!exists(path)) {
        return MP_IMPORT_STAT_NO_EXIST;
    }
    // Only a folder's name may end in a slash.
    size_t length = strlen(path);
    char folder[length + 2];
    memcpy(folder, path, length);
    memcpy(folder + length, "/", 2);
    return exists(folder) ? MP_IMPORT_STAT_DIR : MP_IMPORT_STAT_FILE;
}
