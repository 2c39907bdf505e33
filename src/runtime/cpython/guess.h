/*
 * Reconstructs the Python frames of a sample that BPF did not capture.
 *
 * Cairn takes a snapshot of the thread's frames a moment after each sample, when the thread has
 * moved on. But the sample's own registers and stack tell which function each call of the eval loop
 * was running (running_code.h). From 3.11 on, one call also runs some of that function's callers.
 * Those are taken from the latest snapshot that had the function, with the same function in the
 * next outer call. If there is none, the nearest callers are unknown, and are followed by the
 * frames that all recent snapshots share.
 */
#pragma once

#include "runtime/cpython/eval_loop.h"
#include "runtime/cpython/running_code.h"

/* A frame of some snapshot, in a tree of callers. */
struct seen_frame {
    code_key code;
    code_key outer; /* what the next call of the eval loop further out was running; or 0 */
    uint32_t offset;
    uint32_t caller; /* an index plus 1; or 0 */
    uint32_t calls;  /* of the eval loop, from the outermost to this one */
};

/* All zeros at first. */
struct guesser {
    VECTOR(struct seen_frame) frames;
    struct map frame_ids; /* by all that a frame holds */
    struct map latest;    /* frames, by thread, code and `outer` */
    struct running_code running;
    struct map threads; /* by tid */
    struct live_frames snapshot;
};

/* Forgets all. It may be used again. */
void guesser_fini(struct guesser *guesser);

/* Fills `stack`, which is empty. False when memory runs out. */
bool guess_stack(struct guesser *guesser, struct python_codes *codes, const struct eval_loop *loop,
                 const struct raw_sample *sample, const struct unwind_frames *native,
                 struct python_stack *stack);
