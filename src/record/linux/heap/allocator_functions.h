/* Where the allocator's functions lie in a file, for probes. */
#pragma once

#include "base/vector.h"
#include "elf/binary.h"
#include "record/linux/bpf/heap_probe.h"

struct allocator_functions {
    VECTOR(struct allocator_function {
        uint64_t file_offset;
        enum probed_call call;
    }) list; /* each place once */
};

/* `functions` starts as all zeros, and stays empty for a file without an allocator or C++'s
 * runtime. False when memory runs out. */
bool allocator_functions_init(struct allocator_functions *functions, struct binary *binary);
void allocator_functions_fini(struct allocator_functions *functions);

/* Whether it has a jemalloc under other names than the C library's, which preloading cannot reach.
 */
bool binary_has_private_allocator(struct binary *binary);
