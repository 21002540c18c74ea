// For libgcc's assembly: the options that the ESP32-S2 and QEMU's dc233c share.
#define XCHAL_HAVE_ABS 1
#define XCHAL_HAVE_ADDX 1
#define XCHAL_HAVE_DIV32 1
#define XCHAL_HAVE_MUL16 1
#define XCHAL_HAVE_MUL32 1
#define XCHAL_HAVE_NSA 1
#define XCHAL_HAVE_WINDOWED 1

// The lx106 assembler has no division.
.macro division name, opcode
.macro \name r, s, t
.byte .Lr_\t << 4, .Lr_\r << 4 | .Lr_\s, \opcode
.endm
.endm
division quou, 0xc2
division quos, 0xd2
division remu, 0xe2
division rems, 0xf2
