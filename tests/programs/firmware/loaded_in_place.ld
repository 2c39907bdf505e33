/* For an emulator, which loads initialised data where it is used. The command defines the starts. */
SECTIONS
{
    . = CODE_START;
    .text : { KEEP(*(.vectors)) *(.text*) *(.rodata* .srodata*) }
    .ARM.exidx : { *(.ARM.exidx*) }
    . = RAM_START;
    .data : { *(.data* .sdata* .bss* .sbss*) }
    stack_top = RAM_START + 16K;
}
