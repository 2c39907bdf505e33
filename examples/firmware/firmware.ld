/* The Makefile defines CODE_START and RAM_START. The firmware has no initialised data to copy. */
SECTIONS
{
    . = CODE_START;
    .text : { KEEP(*(.vectors)) *(.text*) _etext = .; *(.rodata*) *(.srodata*) }
    .ARM.extab : { *(.ARM.extab*) }
    .ARM.exidx : { *(.ARM.exidx*) }

    . = RAM_START;
    .bss : { __bss_start = .; *(.sbss*) *(.bss*) . = ALIGN(4); __bss_end = .; }
    PROVIDE(__stack_top = RAM_START + 64K);
}
