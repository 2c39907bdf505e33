/* All of firmware's symbols: its variables and the linker's marks as well as its functions. */
#pragma once

#include "elf/file/elf_file.h"

struct address_span {
    uint64_t start, end;
};

static inline bool span_contains(struct address_span span, uint64_t address)
{
    return address >= span.start && address < span.end;
}

struct image_symbol {
    const char *name;
    uint64_t address; /* without the Thumb bit */
    uint64_t size;
    uint8_t type; /* STT_FUNC, STT_OBJECT or STT_NOTYPE */
    bool is_local;
};

/* All zeros is none. */
struct image_symbols {
    VECTOR(struct image_symbol) rows; /* in address order */
    struct buffer names;
};

/* False when memory runs out. */
bool image_symbols_init(struct image_symbols *symbols, const struct elf_file *file);
void image_symbols_fini(struct image_symbols *symbols);

/* The bytes of a variable or a routine; all zeros if there is none. The name may have a compiler's
 * suffix, such as ".lto_priv.0". A routine without a size runs on over its local labels. */
struct address_span image_symbols_find(const struct image_symbols *symbols, const char *name);

/* A symbol of that type which starts at the address, or NULL. */
const struct image_symbol *image_symbols_at(const struct image_symbols *symbols, uint64_t address,
                                            uint8_t type);
