/* What the headers of an ELF file say, without libelf's types. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/arch.h"

enum { BUILD_ID_TEXT_SIZE = 129 };

/* A loadable segment. */
struct segment {
    uint64_t address, memory_size;
    uint64_t file_offset, file_size;
    bool executable;
};

struct binary_facts {
    const char *path;
    const char *build_id; /* lower-case hexadecimal, or "" */
    enum arch arch;
    unsigned pointer_size;
    bool big_endian;
    bool has_interpreter;
    bool is_program; /* or a loader: the system starts it at `entry` */
    bool position_independent;
    uint64_t entry;      /* without the Thumb bit */
    int64_t modified_ns; /* since the Unix epoch; 0 for one from memory */
    const struct segment *segments;
    size_t segment_count;
};

/* Whether a file's build ID is the one that a profile holds. Never so if either is "". */
bool build_id_matches(const char *recorded, const char *found);
