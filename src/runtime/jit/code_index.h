/* Pieces of generated code by address and time. They overlap freely, and keep arriving. */
#pragma once

#include "base/map.h"
#include "base/string_pool.h"

struct jit_entry {
    uint64_t start, size;
    int64_t time_ns; /* from when it was there */
    string_id name;
    uint32_t first_line, line_count;
    uint32_t eh_frame_offset, eh_frame_size;
};

struct jit_line {
    uint32_t offset; /* from the code's start; the line holds up to the next one's */
    uint32_t line;
    string_id file;
};

struct jit_link {
    uint32_t entry;
    uint32_t older; /* an index in `links`, plus 1; or 0 */
};

/* All zeros is empty. */
struct jit_index {
    VECTOR(struct jit_entry) entries;
    VECTOR(struct jit_line) lines;
    VECTOR(struct jit_link) links;
    struct map cells; /* to the newest link of each cell, plus 1 */
    uint32_t used_levels;
};

void jit_index_fini(struct jit_index *index);

/* False when memory runs out. */
bool jit_index_add(struct jit_index *index, struct jit_entry entry);

/* The last that covered the address by that time, or else the first that did later; or NULL. */
const struct jit_entry *jit_index_find(const struct jit_index *index, uint64_t runtime_addr,
                                       int64_t time_ns);

/* All zeros if it is not known. */
struct jit_line jit_index_line(const struct jit_index *index, const struct jit_entry *entry,
                               uint64_t runtime_addr);
