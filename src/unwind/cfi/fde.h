/* DWARF's call frame information: finding and reading the records of .eh_frame or .debug_frame. */
#pragma once

#include "base/cursor.h"
#include "base/vector.h"
#include "unwind/frame/machine.h"

struct cfi_index_entry {
    uint64_t start_elf_addr;
    size_t offset;
};

/* The owner sets the first four members, and leaves the rest zero. */
struct cfi_section {
    const struct machine *machine;
    struct unwind_bytes data;
    struct unwind_bytes header; /* .eh_frame_hdr, if there is one */
    bool is_debug_frame;

    bool lacks_memory; /* so the index is incomplete */
    bool indexed;
    struct cursor search_table;           /* the header's, */
    VECTOR(struct cfi_index_entry) index; /* or else our own */
};

/* What many functions share: DWARF's CIE. */
struct cfi_common {
    uint64_t code_factor;
    int64_t data_factor;
    uint8_t return_register;
    uint8_t address_encoding;
    bool has_augmentation_data;
    bool is_signal_frame;
    struct cursor program;
};

/* DWARF's FDE. Its cursors start where the section does. */
struct cfi_function {
    struct unwind_range range;
    struct cfi_common common;
    struct cursor program;
};

void cfi_section_fini(struct cfi_section *section);

/* The function that starts last at or before an address, which it need not cover. */
bool cfi_function_before(struct cfi_section *section, uint64_t elf_addr,
                         struct cfi_function *function);

/* Where the first function after an address starts; or UINT64_MAX. */
uint64_t cfi_start_after(struct cfi_section *section, uint64_t elf_addr);

/* Reads an address in a DW_EH_PE_ encoding, from a cursor that starts with the section. */
uint64_t cfi_read_address(const struct cfi_section *section, struct cursor *in, uint8_t encoding);
