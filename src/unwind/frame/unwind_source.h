/* What the unwinder needs of a code file. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/arch.h"

/* Borrowed for the life of the table. All zeros is none. */
struct unwind_bytes {
    const uint8_t *bytes;
    size_t size;
    uint64_t elf_addr;
};

/* ELF addresses, from `start` up to but not including `end`. */
struct unwind_range {
    uint64_t start, end;
};

static inline bool range_contains(struct unwind_range range, uint64_t elf_addr)
{
    return elf_addr >= range.start && elf_addr < range.end;
}

enum { UNWIND_STUB_SECTIONS = 4 };

/* Any part may be left out. */
struct unwind_source {
    enum arch arch;
    struct unwind_bytes eh_frame_hdr;
    struct unwind_bytes eh_frame;
    struct unwind_bytes arm_exidx;
    struct unwind_bytes stubs[UNWIND_STUB_SECTIONS]; /* PLTs, for which linkers may give no rules */

    /* Where the system starts this file's code: a program's or a loader's entry, a reset vector. */
    bool has_entry;
    uint64_t entry_elf_addr;

    void *context; /* for these six, which several threads may call at once */
    /* Copies loaded bytes, and says how many: fewer where the segment ends. */
    size_t (*read)(void *context, uint64_t elf_addr, void *to, size_t size);
    /* Called at most once, when .eh_frame first fails to cover an address. */
    struct unwind_bytes (*load_debug_frame)(void *context);
    /* The symbol of the function at an address, or NULL. Asked only where rules may not suffice. */
    const char *(*symbol_at)(void *context, uint64_t elf_addr, struct unwind_range *range);
    /* Whether code is in Arm state. NULL for a core that has only Thumb state. */
    bool (*is_arm_state)(void *context, uint64_t elf_addr);
    /* Told that an address may have no rule only because memory ran out. */
    void (*lack_memory)(void *context);
    /* Told once that code without rules cannot be decoded. */
    void (*lack_decoder)(void *context, const char *why);
};

static inline const char *source_symbol(const struct unwind_source *source, uint64_t elf_addr,
                                        struct unwind_range *range)
{
    return source->symbol_at ? source->symbol_at(source->context, elf_addr, range) : NULL;
}

static inline void source_lacks_memory(const struct unwind_source *source)
{
    if (source->lack_memory)
        source->lack_memory(source->context);
}
