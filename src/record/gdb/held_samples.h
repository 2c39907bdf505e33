/*
 * Samples in an exception's handler on a Cortex-R or Cortex-A. The interrupted code's registers are
 * banked, and a server need not offer them. So such a sample is held back, and a breakpoint stops
 * the core where the handler returns. One step later the registers are live, and the rest of the
 * stack is walked. Sampling goes on meanwhile, so a long handler gets all of its samples.
 */
#pragma once

#include "record/gdb/exception_returns.h"
#include "record/gdb/remote/server.h"
#include "record/gdb/remote/target_registers.h"
#include "record/gdb/rtos/task_walk.h"

/* A sample of a core, on its way to the profile. */
struct core_sample {
    struct raw_sample raw;
    uint64_t account; /* that will give it its weight */
    unsigned core;
    struct known_task *task;
};

/* Set the first five members, and call held_samples_init(). */
struct held_samples {
    struct gdb_server *server;
    struct target_xml *description;
    struct task_walker *walker;
    void (*add)(void *context, const struct core_sample *sample); /* takes each in the end */
    void *context;

    struct exception_returns returns;
    VECTOR(struct held_sample {
        struct core_sample sample;
        VECTOR(struct unwind_frame) frames;
    }) samples;
    bool failed; /* memory ran out */
};

void held_samples_init(struct held_samples *held, const struct memory_map *image);
/* Leaves the target without breakpoints. */
void held_samples_fini(struct held_samples *held);

/* Takes any sample of a halted core, and passes it on unless it `ends_in_handler`. */
void held_samples_take(struct held_samples *held, const struct core_sample *sample,
                       bool ends_in_handler);

/* Steps each halted core that is at a handler's return, and completes the samples that waited for
 * it. False if there is no such core. */
bool held_samples_pass_returns(struct held_samples *held);

/* Halts the target, if there are any. */
void held_samples_remove_breakpoints(struct held_samples *held);

/* Passes all on as they are: truncated. */
void held_samples_give_up(struct held_samples *held);
