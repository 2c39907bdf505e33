/* Finds the blob that holds an address of generated code, and keeps copies of those it has met. */
#pragma once

#include "runtime/hotspot/code_blob.h"
#include "runtime/hotspot/jvm_view.h"

enum { MOST_CODE_HEAPS = 8 };

struct code_heap {
    uint64_t start, end;
    uint64_t segment_map;
    unsigned log2_segment;
};

struct placed_blob {
    uint64_t end; /* the blob's, so that a search touches no other */
    struct code_blob *blob;
};

/* All zeros at first. */
struct code_cache {
    struct code_heap heaps[MOST_CODE_HEAPS];
    size_t heap_count;
    VECTOR(struct placed_blob) blobs; /* by address, without overlap */
    size_t copied_bytes;
};

/* Drops the copies. It can be used again. */
void code_cache_fini(struct code_cache *cache);

/* False if the JVM has not made its code cache. */
bool code_cache_read_heaps(struct code_cache *cache, const struct vm *vm);

bool code_cache_contains(const struct code_cache *cache, uint64_t address);

/* The blob that is there, or last was; NULL if none is known. It is borrowed until the next call.
 * The address may be any word from a stack: a look-up does not count as proof that the code
 * runs. */
struct code_blob *code_cache_find(struct code_cache *cache, struct jvm_view *jvm, uint64_t address);
