/*
 * The Python frames of a sample that BPF did not capture.
 *
 * Cairn looks at the thread a moment after each sample, when it has moved on. But the sample's own
 * registers and stack tell which function each call of the eval loop ran at its instant
 * (running_code.h). From 3.11 on, the same call has also run some of that function's callers. They
 * are taken from the latest look that found it, with the next call further out in the same function
 * as now. If there is none, its nearest callers are unknown, and further out come the frames that
 * all recent looks share.
 */
#pragma once

#include "runtime/cpython/eval_loop.h"
#include "runtime/cpython/running_code.h"

/* A frame that some look has found, in a tree of callers. */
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
    struct live_frames look;
};

/* Forgets all. It may be used again. */
void guesser_fini(struct guesser *guesser);

/* Fills `stack`, which is empty. False when memory runs out. */
bool guess_stack(struct guesser *guesser, struct python_codes *codes, const struct eval_loop *loop,
                 const struct raw_sample *sample, const struct unwind_frames *native,
                 struct python_stack *stack);
