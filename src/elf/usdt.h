/* The static probes that a file's notes describe, in SystemTap's format. */
#pragma once

#include "base/cursor.h"
#include "elf/binary.h"

/* The names are borrowed from the binary. */
struct usdt_probe {
    const char *provider, *name;
    uint64_t elf_addr;
    uint64_t semaphore_elf_addr; /* of the count of listeners that the program tests; or 0 */
};

struct usdt_reader {
    struct cursor notes;
    unsigned pointer_size;
};

struct usdt_reader usdt_reader_of(struct binary *binary);

/* False at the end, or at damage. */
bool usdt_next(struct usdt_reader *reader, struct usdt_probe *probe);
