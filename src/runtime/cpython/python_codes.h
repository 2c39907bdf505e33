/* The code objects of one process that have been seen, and their locations in a profile. */
#pragma once

#include "profile/profile.h"
#include "runtime/cpython/python_memory.h"
#include "runtime/cpython/python_stack.h"

struct python_code {
    struct cpython_frame identity; /* its address and stamp */
    char *name, *file;
    uint32_t first_line;
    struct buffer line_table;
    int64_t first_seen_ns;
    enum { ORIGIN_UNKNOWN, ORIGIN_MODULE, ORIGIN_TRANSIENT } origin;
    bool is_in_use;
};

/* Set the first three members, and leave the rest zero. */
struct python_codes {
    const struct cpython_plan *plan;
    struct python_memory *live;
    int root_fd; /* the process's, for source files; -1 for Cairn's own. It is taken over. */
    struct map by_key;
    struct map scopes;    /* by the hash of a path */
    struct map locations; /* by code, offset, and whether it is guessed */
    int64_t swept_ns;
};

void python_codes_fini(struct python_codes *codes);

/* NULL for 0, and for code that has been forgotten. */
static inline struct python_code *python_codes_get(const struct python_codes *codes, code_key key)
{
    return map_pointer(&codes->by_key, key);
}

/* The frame's code, which is read if it is new: from `captured`, or else from the process.
 * 0 unless what lies at its address has its stamp. */
code_key python_codes_require(struct python_codes *codes, const struct cpython_frame *frame,
                              struct runtime_data captured);

/* Appends a frame of a walk. False when memory runs out. */
bool python_codes_push(struct python_codes *codes, const struct cpython_frame *frame,
                       struct runtime_data captured, struct python_stack *stack);

/* Likewise for all that a sample brought. */
bool python_codes_push_captured(struct python_codes *codes, struct runtime_data captured,
                                struct python_stack *stack);

/* Whether it may come and go: it has no source file, or has reused other code's address. */
bool python_codes_is_transient(const struct python_codes *codes, struct python_code *code);

/* Whether the process still has it. */
bool python_codes_is_alive(const struct python_codes *codes, const struct python_code *code);

/* For a frame that eval_loop_host() made. Failures stick in the profile. */
location_id python_codes_locate(struct python_codes *codes, struct profile *profile,
                                const struct unwind_frame *frame);

/* Forgets its locations, and now and then the code that has had none for long. */
void python_codes_rotate(struct python_codes *codes);
