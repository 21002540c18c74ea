// setjmp and longjmp for Xtensa's register windows, for callers that use call8 as gcc does.
//
// Once the windows are spilled, a frame's a0-a3 lie in the 16 bytes below its callee's stack
// pointer, and its a4-a7 from 32 bytes below its caller's. retw reloads them from there.

.macro copy4 to, to_at, from, from_at
.irp i, 0, 4, 8, 12
    l32i a8, \from, \from_at + \i
    s32i a8, \to, \to_at + \i
.endr
.endm

// Four nested calls turn through all 32 registers of the dc233c, and so spill every older frame.
.macro spill
    movi a10, 3
    call8 nest
.endm

    .text
    .literal_position
    .align 4
nest:
    entry sp, 32
    beqz a2, 1f
    addi a10, a2, -1
    call8 nest
1:  retw

    .global setjmp
    .align 4
setjmp:
    entry sp, 32
    spill
    s32i a0, a2, 0
    s32i sp, a2, 4
    addi a4, sp, -16
    copy4 a2, 8, a4, 0      // the caller's a0-a3
    l32i a4, a4, 4
    addi a4, a4, -16
    copy4 a2, 24, a4, 0     // its caller's a0-a3, which alloca may move
    l32i a4, a4, 4
    addi a4, a4, -32
    copy4 a2, 40, a4, 0     // the caller's a4-a7
    movi a2, 0
    retw

    .global longjmp
    .align 4
longjmp:
    entry sp, 32
    spill
    l32i a0, a2, 0
    l32i sp, a2, 4
    addi a4, sp, -16
    copy4 a4, 0, a2, 8
    l32i a4, a4, 4
    addi a4, a4, -16
    copy4 a4, 0, a2, 24
    l32i a4, a4, 4
    addi a4, a4, -32
    copy4 a4, 0, a2, 40
    movi a2, 1
    movnez a2, a3, a3
    retw
