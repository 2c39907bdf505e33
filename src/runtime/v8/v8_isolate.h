/* What is known of one thread's heap, and for which samples it holds. See v8_runtime.c. */
#pragma once

#include "runtime/v8/v8_code.h"
#include "runtime/v8/v8_sites.h"

struct v8_naming {
    const struct v8_code *code; /* borrowed until the next call; may be NULL */
    uint64_t site;              /* 0 if the name is not certain enough */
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
    struct v8_sites *sites;

    uint64_t owner; /* its v8::internal::Heap; 0 until a frame has led to it */
    uint64_t epoch; /* see v8_read_epoch() */
    int64_t found_ns, epoch_seen_ns, checked_ns; /* it was read first, first so, and last */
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
    bool is_still; /* the thread has not run since */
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
