/* Enters the waits that still go on, which the BPF program would report only at their ends. */
#pragma once

#include "record/linux/offcpu/accounting.h"
#include "record/linux/offcpu/bpf_source.h"
#include "record/linux/target/attach.h"

/* All zeros before wait_sweeper_init(). */
struct wait_sweeper {
    const struct wait_tracer *tracer;
    struct offcpu_account *account;
    struct offcpu_config config;
    struct map stacks; /* by thread: a struct wait_stack for each wait that has been shown */
    struct buffer output;
};

/* Points the tracer at the target, whose threads are taken to wait since its start. The first two
 * are borrowed. Sets errno. */
bool wait_sweeper_init(struct wait_sweeper *sweeper, const struct wait_tracer *tracer,
                       struct offcpu_account *account, const struct sampler *sampler,
                       const struct target *target);
void wait_sweeper_fini(struct wait_sweeper *sweeper);

/* The trace must have had all records up to `until_ns`. Waits that began after `begun_by_ns` are
 * left to be reported at their ends. Sets errno. */
bool wait_sweeper_sweep(struct wait_sweeper *sweeper, int64_t begun_by_ns, int64_t until_ns);
