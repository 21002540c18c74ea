// A QEMU plugin. At each mark, it writes the instructions since the last one to standard error.

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "runtime/system.h"

// Version 1 of QEMU's plugin interface. Debian 12 has no header for it.
int qemu_plugin_version = 1;
enum { INLINE_ADD_U64 };
enum { CB_NO_REGS };
typedef struct {
    const char *target_name;
} info_t;
size_t qemu_plugin_tb_n_insns(const void *block);
void *qemu_plugin_tb_get_insn(const void *block, size_t index);
const void *qemu_plugin_insn_data(const void *instruction);
void qemu_plugin_register_vcpu_tb_exec_cb(void *block, void (*)(unsigned, void *), int flags, void *data);
void qemu_plugin_register_vcpu_tb_exec_inline(void *block, int operation, void *sum, uint64_t term);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, void (*)(uint64_t, void *));
void qemu_plugin_register_vcpu_syscall_ret_cb(uint64_t id, void (*)(uint64_t, unsigned, int64_t, int64_t));

static uint64_t instructions;
static int is_arm;

static void on_mark(unsigned cpu, void *data) {
    fprintf(stderr, "%" PRIu64 "\n", instructions);
    instructions = 0;
}

static void on_translation(uint64_t id, void *block) {
    qemu_plugin_register_vcpu_tb_exec_inline(block, INLINE_ADD_U64, &instructions, qemu_plugin_tb_n_insns(block));
    if (is_arm && *(const uint16_t *)qemu_plugin_insn_data(qemu_plugin_tb_get_insn(block, 0)) == THUMB_MARK) {
        qemu_plugin_register_vcpu_tb_exec_cb(block, on_mark, CB_NO_REGS, NULL);
    }
}

static void on_system_call(uint64_t id, unsigned cpu, int64_t number, int64_t result) {
    if (number == SYS_MARK) {
        on_mark(cpu, NULL);
    }
}

int qemu_plugin_install(uint64_t id, const info_t *info, int argc, char **argv) {
    is_arm = !strcmp(info->target_name, "arm");
    qemu_plugin_register_vcpu_tb_trans_cb(id, on_translation);
    qemu_plugin_register_vcpu_syscall_ret_cb(id, on_system_call);
    return 0;
}
