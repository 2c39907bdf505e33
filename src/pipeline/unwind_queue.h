/*
 * Unwinds samples on several threads, and gives them back in order.
 *
 * The queue's owner is the first worker. Samples wait in small jobs; when a backlog forms, helper
 * threads start and claim jobs from its front, and they sleep when it is gone. A helper reads only
 * what is immutable: the sample, its address space and runtimes, and files that are loaded. It
 * leaves a walk that meets any other file to the owner.
 *
 * When a sample comes back depends only on the owner's calls, never on who unwound it or how fast.
 * So all else that the owner does happens in one order, for any number of workers.
 */
#pragma once

#include "pipeline/pipeline.h"
#include "pipeline/sample_frames.h"

struct queued_sample {
    struct placed_sample placed;
    struct walk_review review;
    struct unwind_regs regs; /* `placed.raw` points to these */
    struct stack_memory stack;
};

/* Takes a sample back, on the owner's thread. `frames` is NULL if nobody has unwound it. */
typedef void commit_sample(void *context, struct queued_sample *sample,
                           const struct unwind_frames *frames);

struct unwind_queue;

/* `most_workers` counts the owner; 0 is one for each CPU. `unwinder` is the owner's, and is
 * borrowed. NULL when memory runs out. */
struct unwind_queue *unwind_queue_new(unsigned most_workers, struct unwinder *unwinder,
                                      commit_sample *commit, void *context);
/* It must be empty. */
void unwind_queue_free(struct unwind_queue *queue);

/* Copies the registers, the callchain and the description of the stack. False when memory runs out.
 */
bool unwind_queue_push(struct unwind_queue *queue, const struct placed_sample *sample,
                       struct walk_review review);

/* How many samples have ever been pushed. */
uint64_t unwind_queue_pushed(const struct unwind_queue *queue);
bool unwind_queue_is_empty(const struct unwind_queue *queue);

/* Gives back samples until at least `count` of all have come back, or none is left. */
void unwind_queue_drain(struct unwind_queue *queue, uint64_t count);

/* The one place where a sample is unwound, on any thread. */
const struct unwind_frames *unwind_sample(struct unwinder *unwinder,
                                          const struct raw_sample *sample,
                                          const struct runtime_instance *runtimes,
                                          struct unwind_space space);
