/*
 * Captures the calling thread's Python frames, as BPF does for other samples: see
 * runtime/cpython/cpython_runtime.c. They are gone long before the recorder could read them.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "runtime/cpython/cpython_walk.h"

enum { PYTHON_CAPTURE_BYTES = 128 << 10, KNOWN_FRAME_BITS = 11 };

/* All zeros at first. One thread at a time uses it, again and again. */
struct python_capture {
    uint32_t size;
    uint64_t signature; /* of the frames */
    uint64_t chunks[PYTHON_CAPTURE_BYTES / sizeof(uint64_t)];

    struct cpython_walk walk;
    struct known_frame {
        uint64_t fingerprint;
        struct cpython_frame frame;
    } known[1 << KNOWN_FRAME_BITS];
    uint64_t described[1 << KNOWN_FRAME_BITS]; /* hashes of code that has been sent */
};

/* Looks for CPython in the program and the libraries that it started with. Call it once. */
void python_capture_init(void);

/* Fills `chunks` with a sample's runtime data, or leaves a size of 0 if there is no CPython.
 * `caller` is where the allocator was called from. */
void python_capture(struct python_capture *capture, const void *caller);

/* Unless the address `is_sure` to be that of an object, the kernel does the reading. */
bool python_read_bytes_here(bool is_sure, void *to, size_t size, uintptr_t address);

CPYTHON_STEP int cpython_read(void *memory, void *to, __u64 size, __u64 address)
{
    return python_read_bytes_here(memory, to, size, address);
}
