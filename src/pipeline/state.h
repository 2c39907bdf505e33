/* The inside of a pipeline, for the files that make it up. */
#pragma once

#include "process/address_space.h"
#include "runtime/jit/discovery.h"
#include "symbolize/embedded_symbols.h"
#include "symbolize/kernel/live_kernel.h"
#include "unwind/walk.h"

/* A thread that may still be sampled. It gets a row in the profile with its first sample. */
struct live_thread {
    char *name;
    int64_t start_ns, exit_ns; /* on the source's clock */
    int64_t seen_ns;           /* its exit, or its last sample since */
    bool exited;
    bool is_missing; /* at the last roll call */
    thread_id row;
};

/* One program in one process. */
struct live_process {
    int32_t pid, parent_pid;
    char *name, *command_line;
    int64_t start_ns;
    struct map threads; /* by tid */
    size_t running;     /* threads that have not exited */
    bool starting;      /* it has called exec, and has not been seen in its new code */
    struct address_space *space;
    uint64_t program_addr; /* where its first file was mapped */
    struct jit_process *generated;
    process_id row;
    thread_id unknown_thread_row;
};

/* Remembers one step of a stack, so that a warm frame costs one look-up. */
struct step_slot {
    uint64_t runtime_addr;
    uint64_t space; /* the address space's version, with the location's flags */
    stack_id caller, stack;
};

enum { STEP_SLOT_BITS = 15, STEP_DEPTHS = 1024 };

/* Where a step hashes to depends on the step before, so each look-up waits for memory in turn. But
 * outer frames are mostly those of the last stack, and their slots by depth lie side by side. */
struct steps {
    struct step_slot by_depth[STEP_DEPTHS];
    struct step_slot by_hash[1 << STEP_SLOT_BITS];
};

/* Part of a chain, innermost first. */
struct chain {
    VECTOR(struct unwind_frame) frames;
};

struct kernel_code {
    struct symbols symbols;
    bool sought;
    struct live_kernel live;
    struct error why_not; /* set if there are no symbols */
    module_id module;
    struct unnamed unnamed;
};

struct pipeline {
    struct profile *profile;
    struct pipeline_options options;
    bool has_origin;
    int64_t origin_ns;
    uint64_t versions; /* of address spaces */

    struct map processes;       /* by pid */
    VECTOR(struct task) exited; /* in time order, from `first_exited` on */
    size_t first_exited;
    int64_t next_roll_call_ns;

    struct dso_cache files;
    struct jit_discovery generated;
    struct embedded_symbols given;
    struct kernel_code kernel;

    struct unwinder *unwinder;
    struct steps *steps;
    struct chain user_chain, kernel_chain;
};

static inline void *trace_out_of_memory(struct pipeline *pipeline)
{
    pipeline->profile->failure = PROFILE_NO_MEMORY;
    return NULL;
}

/* pipeline.c */

/* From the source's clock to the profile's. */
int64_t trace_relative_ns(const struct pipeline *pipeline, int64_t time_ns);

/* Call it when an address may no longer give the location that it gave. */
void trace_forget_steps(struct pipeline *pipeline);

/* processes.c. Those that give a pointer add what is unknown, and give NULL for want of memory. */

struct live_process *trace_process(struct pipeline *pipeline, struct task task);
struct live_thread *trace_thread(struct pipeline *pipeline, struct live_process *process,
                                 struct task task);
thread_id trace_thread_row(struct pipeline *pipeline, struct live_process *process,
                           struct live_thread *thread, int32_t tid);
/* For a `tid` that may be 0: the only thread's row, or one that stands for any. */
thread_id trace_some_thread_row(struct pipeline *pipeline, struct live_process *process,
                                int32_t tid);
/* Keeps a thread that has exited for a while from now on. */
void trace_linger(struct pipeline *pipeline, struct live_thread *thread, struct task task);
/* Forgets the threads that have lingered long enough. */
void trace_release_exited(struct pipeline *pipeline, int64_t now_ns);
struct lineage trace_lineage(const struct pipeline *pipeline, const struct live_process *process);
void trace_free_processes(struct pipeline *pipeline);

/* vanished.c: call it now and then in a live pipeline, with the time up to which all has been told.
 */
void trace_retire_vanished(struct pipeline *pipeline, int64_t now_ns);

/* code.c */

/* The mapping at an address, with its file loaded and its bias worked out; or NULL. */
struct mapping *trace_mapping_at(struct pipeline *pipeline, struct live_process *process,
                                 uint64_t runtime_addr);
struct jit_process *trace_generated_code(struct pipeline *pipeline, struct live_process *process);

/* NULL if the kernel's symbols cannot be had. */
const struct symbols *trace_kernel_symbols(struct pipeline *pipeline);
