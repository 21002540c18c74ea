/* The MPS2 boards have 16 MB of RAM at 0x21000000, and the micro:bit's is enlarged to cover them. */
ENTRY(reset)
stack_top = 0x22000000;

SECTIONS {
    .vectors 0 : { KEEP(*(.vectors)) }
    .text 0x21000000 : { *(.text* .rodata*) }
    /* QEMU is slow to write to a page that holds code. */
    .data ALIGN(4096) : { *(.data* .bss*) }
    end = ALIGN(4096);
}
