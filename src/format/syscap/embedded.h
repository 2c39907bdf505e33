/* The names that a capture carries: JIT names, the kernel's list, and user symbols. */
#pragma once

#include "base/map.h"
#include "format/syscap/frames.h"

struct embedded_file {
    struct buffer bytes;
    bool whole;
};

enum { EMBEDDED_KERNEL, EMBEDDED_USER, EMBEDDED_COUNT };

/* All zeros is empty. */
struct embedded_names {
    struct embedded_file plain[EMBEDDED_COUNT], gzipped[EMBEDDED_COUNT];
    struct map jit_addresses; /* by token */
    bool out_of_memory;
};

void embedded_names_fini(struct embedded_names *names);

/* Takes a FILE_CHUNK or a JITMAP, in the file's order. False if it is damaged. */
bool embedded_names_take(struct embedded_names *names, struct pipeline *pipeline,
                         const struct capture_frame *frame);

/* After the last frame. A damaged list gets a warning. */
bool embedded_names_load(struct embedded_names *names, struct pipeline *pipeline, bool big_endian,
                         const char *capture_name, const struct read_options *options,
                         struct error *err);

/* What to give the pipeline for an address of a stack. */
static inline uint64_t embedded_names_address(const struct embedded_names *names, uint64_t address)
{
    const struct map_entry *jit = map_find(&names->jit_addresses, address);
    return jit ? jit->number : address;
}
