"""The measuring tools measure what they claim."""

import struct
import subprocess
import sys

import pytest

from emulator import ARCHS, ARM_ARCHS, MICROPYTHON_SOURCE, Failure
from sk2mpy.mpycross import cross_compile

pytestmark = pytest.mark.targets
on_every_chip = pytest.mark.parametrize("chip", ARCHS + ARM_ARCHS, indirect=True)

VIPER = """
@micropython.viper
def add(a: int, b: int) -> int:
    return a + b

@micropython.viper
def load(buffer: ptr8, offset: int) -> int:
    return ptr32(int(buffer) + offset)[0]

@micropython.viper
def load16(buffer: ptr8, offset: int) -> int:
    return ptr16(int(buffer) + offset)[0]

@micropython.viper
def quotient(a: int, b: int) -> int:
    return a // b
"""

NATIVE = """
#include "py/dynruntime.h"

static mp_obj_t spin(mp_obj_t turns) {
    int left = MP_OBJ_SMALL_INT_VALUE(turns);
    #ifdef __arm__
    __asm__ volatile (".syntax unified; 1: subs %0, #1; nop; bne 1b" : "+l" (left) : : "cc");
    #else
    __asm__ volatile ("1: addi %0, %0, -1; nop; bnez %0, 1b" : "+r" (left));
    #endif
    return mp_const_none;
}
static MP_DEFINE_CONST_FUN_OBJ_1(spin_obj, spin);

static mp_obj_t third(mp_obj_t x) {
    #ifdef __SOFTFP__ // mpy_ld cannot link the Cortex-M0's division from libgcc
    return mp_binary_op(MP_BINARY_OP_TRUE_DIVIDE, x, MP_OBJ_NEW_SMALL_INT(3));
    #else
    return mp_obj_new_float(mp_obj_get_float(x) / 3);
    #endif
}
static MP_DEFINE_CONST_FUN_OBJ_1(third_obj, third);

mp_obj_t mpy_init(mp_obj_fun_bc_t *self, size_t n_args, size_t n_kw, mp_obj_t *args) {
    MP_DYNRUNTIME_INIT_ENTRY
    mp_store_global(MP_QSTR_spin, MP_OBJ_FROM_PTR(&spin_obj));
    mp_store_global(MP_QSTR_third, MP_OBJ_FROM_PTR(&third_obj));
    MP_DYNRUNTIME_INIT_EXIT
}
"""


def write_mpy(chip, folder, name, source):
    (folder / f"{name}.mpy").write_bytes(cross_compile(source, f"{name}.py", chip.arch))


@on_every_chip
def test_a_native_loop_of_three_instructions(chip, tmp_path):
    (tmp_path / "native.c").write_text(NATIVE)
    (tmp_path / "Makefile").write_text("include $(MPY_DIR)/py/dynruntime.mk")
    settings = (
        f"MPY_DIR={MICROPYTHON_SOURCE} ARCH={chip.arch} CROSS={chip.cross} MOD=native"
        f" SRC=native.c MICROPY_FLOAT_IMPL=float LINK_RUNTIME={int(chip.arch in ARCHS)}"
    )
    subprocess.run(
        ["make", f"PYTHON={sys.executable} -B", *settings.split()], cwd=tmp_path, check=True
    )
    assert chip.run(tmp_path, "import native\nprint(native.third(1))") == "0.3333333\n"
    script = """
import chip, native
for turns in 1, 1, 1, 1001, 1:
    chip.mark()
    native.spin(turns)
"""
    _, short, again, long = chip.instructions(tmp_path, script)
    assert (again, long) == (short, short + 3000)


@on_every_chip
def test_the_heap_that_an_import_needs(chip, tmp_path):
    write_mpy(chip, tmp_path, "small", "bytearray(10_000)")
    write_mpy(chip, tmp_path, "large", "bytearray(30_000)")
    small, large = (chip.import_cost(tmp_path, name) for name in ("small", "large"))
    assert large[0] - small[0] == pytest.approx(20_000, abs=48)
    assert small == (pytest.approx(10_600, abs=600), 0)


@on_every_chip
def test_the_executable_ram_of_viper(chip, tmp_path):
    write_mpy(chip, tmp_path, "kernel", VIPER * 10)
    size = (tmp_path / "kernel.mpy").stat().st_size
    heap_bytes, code_bytes = chip.import_cost(tmp_path, "kernel")
    assert 0.9 * size < code_bytes < 1.02 * size
    assert heap_bytes < code_bytes


@on_every_chip
def test_viper_has_32_bits(chip, tmp_path):
    write_mpy(chip, tmp_path, "kernel", VIPER)
    script = r"""
from kernel import *
words = bytearray(b"\xff" * 8)
print(add(2**31 - 1, 1), load(words, 4), load16(words, 2), quotient(-7, 2))
"""
    assert chip.run(tmp_path, script).split() == ["-2147483648", "-1", "65535", "-4"]


@pytest.mark.parametrize("chip", ["xtensawin", "armv6m"], indirect=True)
@pytest.mark.parametrize("call", ["load(bytearray(8), 2)", "load16(bytearray(8), 1)"])
def test_a_misaligned_load_faults(chip, tmp_path, call):
    write_mpy(chip, tmp_path, "kernel", VIPER)
    with pytest.raises(Failure, match=r"SIGBUS|HardFault"):
        chip.run(tmp_path, f"import kernel\nkernel.{call}")


@pytest.mark.parametrize(
    ("chip", "has", "lacks"),
    [
        ("armv6m", "muls r0, r0", "sdiv r0, r0, r0"),
        ("armv7m", "sdiv r0, r0, r0", "smlabb r0, r0, r0, r0"),
        ("armv7emsp", "smlabb r0, r0, r0, r0; vadd.f32 s0, s0", "vadd.f64 d0, d0"),
    ],
    indirect=["chip"],
)
def test_an_instruction_that_the_core_lacks_faults(chip, has, lacks, tmp_path):
    def run(instruction):
        (tmp_path / "main.s").write_text(f"""
            .syntax unified; .cpu cortex-m7; .fpu fpv5-d16; .global main; .thumb_func
            main: {instruction}; movs r0, #0; bx lr
        """)
        chip.run_c(tmp_path, "main.s", "-Wl,--no-warn-mismatch")

    run(has)
    with pytest.raises(Failure, match="HardFault"):
        run(lacks)


@on_every_chip
def test_objects_outlive_collections_and_exceptions(chip, tmp_path):
    script = """
def descend(depth):
    mine = [depth + 0.5]
    try:
        return descend(depth - 1) + mine[0] if depth else [str(i) for i in range(50)][99]
    except IndexError:
        return mine[0]

print(sum(descend(i % 10) for i in range(500)), 2.0**24 + 1 == 2.0**24)
"""
    assert chip.run(tmp_path, script, heap_bytes=12_000) == "9625.0 True\n"


@on_every_chip
def test_packages_files_and_failures(chip, tmp_path):
    (tmp_path / "package").mkdir()
    (tmp_path / "package" / "inner.py").write_text("import json\nX = json.load(open('x.json'))")
    (tmp_path / "x.json").write_text("[1.5]")
    assert chip.run(tmp_path, "from package.inner import X\nprint(X)") == "[1.5]\n"
    with pytest.raises(Failure, match="MemoryError"):
        chip.run(tmp_path, "import micropython\nmicropython.heap_lock()\nbytearray(1)")


@on_every_chip
def test_a_c_program(chip, tmp_path):
    (tmp_path / "main.c").write_text("""
        #include "system.h"
        int main(void) {
            long long x[2];
            sys_read(0, x, sizeof(x));
            x[0] *= x[1];
            return sys_write(1, x, 8) != 8;
        }
    """)
    product = chip.run_c(tmp_path, "main.c", stdin=struct.pack("<2q", -(3**25), 7**7))
    assert product == struct.pack("<q", -(3**25) * 7**7)
