/* Reads a thread's frames from its process, which goes on running. */
#pragma once

#include "runtime/cpython/python_codes.h"

struct live_bytecode {
    uint64_t start;
    uint32_t size;
};

struct live_frame {
    struct cpython_frame frame;
    uint64_t address;
    struct live_bytecode bytecode;
};

/* Innermost first. All zeros at first; use one again for each walk. */
struct live_frames {
    VECTOR(struct live_frame) list;
};

/* An address in the thread's `struct pthread`; 0 if it has gone, or its C library tells of none. */
uint64_t thread_anchor(struct python_memory *memory, int32_t tid);

/* `state` is the thread state that the last walk found, or 0. False if the frames were torn, or
 * memory ran out. */
bool live_frames_read(struct live_frames *frames, const struct python_codes *codes, uint64_t anchor,
                      uint64_t *state);

/* The code object that a pointer may lead into, as if a frame ran it. Before 3.11, whose bytecode
 * lies apart, only its own address leads to it. */
bool live_code_find(const struct python_codes *codes, uint64_t pointer, struct live_frame *found);
