/* The linker is told where .text begins. */
SECTIONS {
    .text : { KEEP(*(.vectors)) *(.text*) *(.rodata* .srodata*) }
    .ARM.extab : { *(.ARM.extab*) }
    .ARM.exidx : { *(.ARM.exidx*) }
    .data ALIGN(0x10000) : { *(.data* .sdata* .bss* .sbss*) }
    stack_top = . + 0x8000;
    /* Exception tables name these, and nothing calls them. */
    __aeabi_unwind_cpp_pr0 = 0;
    __aeabi_unwind_cpp_pr1 = 0;
}
