/* Runs a function's call frame instructions up to an address. */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "unwind/cfi/fde.h"

/* Places from which very long programs can be resumed, so that their cost follows the addresses
 * that were sampled. All zeros is none. */
struct cfi_bookmarks {
    struct map by_program;
    struct arena rows;
};

void cfi_bookmarks_fini(struct cfi_bookmarks *bookmarks);

/* False if the instructions are damaged. The row borrows from the section. */
bool cfi_row_at(const struct cfi_section *section, const struct cfi_function *function,
                struct cfi_bookmarks *bookmarks, uint64_t elf_addr, struct unwind_row *row);
