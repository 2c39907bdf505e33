/* The kernel's functions, from the text of /proc/kallsyms. */
#pragma once

#include "elf/file/elf_facts.h"
#include "elf/symbols/symtab.h"

/* Each fills `symbols`, which starts as all zeros and is the caller's to finish with
 * symbols_fini(). Addresses are run-time ones. When they are hidden, the error gives the reason and
 * a hint. */
bool kallsyms_parse(struct symbols *symbols, const char *text, size_t size, struct error *err);

/* The running kernel's. The kernel takes tens of milliseconds to write the list, so call it only
 * once there is a kernel address to symbolize. BPF could look up one address, but gives only the
 * first alias, such as __ia32_sys_getpid for a 64-bit call. */
bool kallsyms_read(struct symbols *symbols, struct error *err);

/* The value of a hexadecimal digit, without a branch: the list has some two million. */
static inline unsigned kallsyms_digit(uint8_t digit)
{
    return (digit + 9U * (digit >> 6)) & 0xf;
}

/* The running kernel's build ID in hexadecimal, or "". */
void kernel_build_id(char text[BUILD_ID_TEXT_SIZE]);
