/* The cached code and functions of one isolate, and the epoch for which they are valid. See
 * v8_runtime.c. */
#pragma once

#include "runtime/sites.h"
#include "runtime/v8/v8_code.h"

struct v8_naming {
    const struct v8_code *code; /* borrowed until the next call; may be NULL */
    site_id site;               /* 0 if the name is not certain enough */
    bool guessed;
};

/* Most frames of a sample were in the one before, and are named without any search. */
enum { V8_RECENT_FRAMES = 1024 };

struct v8_recent_frame {
    uint64_t key;
    struct v8_naming naming;
};

/* All zeros but for the first two members, at first. */
struct v8_isolate {
    struct v8_heap *heap;
    struct sites *sites;

    uint64_t owner;                    /* its v8::internal::Heap; 0 until a frame has led to it */
    uint64_t epoch;                    /* see v8_read_epoch() */
    int64_t found_ns;                  /* when `owner` was found */
    int64_t epoch_seen_ns, checked_ns; /* the first and the last reading of this epoch */
    bool is_gone;

    /* These last for one epoch. */
    bool may_hold_garbage; /* some were read for a sample from before the epoch */
    struct v8_functions functions;
    struct map bytecodes;
    VECTOR(struct v8_code *) generated; /* in address order */
    struct v8_recent_frame recent[V8_RECENT_FRAMES];
};

/* A frame as the sample shows it. A word that the sample lacks is 0. */
struct v8_frame {
    int64_t time_ns;
    bool is_blocked; /* the thread has not run since */
    uint64_t function, feedback;
    uint64_t callee;   /* the closure that is being called, if the frame may not be made yet */
    uint64_t bytecode; /* only if it is interpreted */
    uint64_t address;  /* in its bytecode, or of its instruction */
    uint64_t lowest_code_addr;
    bool is_return;
    bool is_doubtful; /* it may be no frame of a function at all */
};

void v8_isolate_fini(struct v8_isolate *isolate);

/* Drops all that goes by addresses, or that refers to sites. */
void v8_isolate_forget(struct v8_isolate *isolate);

struct v8_naming v8_isolate_name(struct v8_isolate *isolate, const struct v8_frame *frame);
