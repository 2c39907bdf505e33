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

#include "pipeline/sample_frames.h"

bool walker_init(struct walker *walker);
void walker_fini(struct walker *walker);

/* The one place where a sample is unwound, on any thread. Set `walker->space` first. */
const struct unwind_frames *unwind_sample(struct walker *walker, const struct raw_sample *sample,
                                          const struct process_view *view);

/* Takes a sample back, on the owner's thread. If a worker has unwound it, `raw.walked` is set. */
typedef void commit_sample(void *context, struct placed_sample *sample);

struct unwind_queue;

/* `most_workers` counts the owner; 0 is one for each CPU. `walker` is the owner's, and is borrowed.
 * NULL when memory runs out. */
struct unwind_queue *unwind_queue_new(unsigned most_workers, struct walker *walker,
                                      commit_sample *commit, void *context);
/* Commits what is left. */
void unwind_queue_free(struct unwind_queue *queue);

/* Copies the registers, the callchain and the stack's description. False when memory runs out. */
bool unwind_queue_push(struct unwind_queue *queue, const struct placed_sample *sample);

/* See pipeline_buffer(). */
uint8_t *unwind_queue_buffer(struct unwind_queue *queue, size_t size);

/* How many samples have ever been pushed. */
uint64_t unwind_queue_pushed(const struct unwind_queue *queue);
bool unwind_queue_is_empty(const struct unwind_queue *queue);

/* Gives back samples until at least `count` of all have come back, or none is left. */
void unwind_queue_drain(struct unwind_queue *queue, uint64_t count);
