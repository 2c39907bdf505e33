/* Sweeps the threads that are still blocked, whose waits BPF would report only when they end. */
#pragma once

#include "record/linux/offcpu/accounting.h"
#include "record/linux/offcpu/bpf_source.h"
#include "record/linux/target/attach.h"

/* All zeros before blocked_tasks_init(). */
struct blocked_tasks {
    const struct offcpu_bpf *tracer;
    struct offcpu_account *account;
    struct offcpu_config config;
    struct map stacks; /* by thread: a struct offcpu_stack for each wait that has a snapshot */
    struct buffer output;
};

/* Points the tracer at the target, whose threads are taken to wait since its start. The first two
 * are borrowed. Sets errno. */
bool blocked_tasks_init(struct blocked_tasks *sweeper, const struct offcpu_bpf *tracer,
                        struct offcpu_account *account, const struct evlist *evlist,
                        const struct target *target);
void blocked_tasks_fini(struct blocked_tasks *sweeper);

/* The pipeline must have had all records up to `until_ns`. Waits that began after `begun_by_ns` are
 * left to be reported at their ends. Sets errno. */
bool blocked_tasks_sweep(struct blocked_tasks *sweeper, int64_t begun_by_ns, int64_t until_ns);

/* The first half of a sweep: it only walks the stacks of those waits. */
bool blocked_tasks_walk(struct blocked_tasks *sweeper, int64_t begun_by_ns, int64_t until_ns);
