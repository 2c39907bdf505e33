/* Takes the place of bpf_source.c in a build without BPF, where no tracer can come to be. */
#include "record/linux/offcpu/bpf_source.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

struct wait_tracer *wait_tracer_load(const struct sample_program *beside, struct error *err)
{
    return as_null(sample_program_is_possible(err));
}

void wait_tracer_free(struct wait_tracer *tracer)
{
}

const int *wait_tracer_tick_program(const struct wait_tracer *tracer)
{
    return NULL;
}

void wait_tracer_count_clock_starts(const struct wait_tracer *tracer, struct cpu_counts *counts)
{
}

bool wait_tracer_mark(const struct wait_tracer *tracer, int pidfd)
{
    return false;
}

bool wait_tracer_pass(const struct wait_tracer *tracer, const struct offcpu_config *config,
                      struct buffer *out)
{
    return false;
}

/* NOLINTEND(misc-unused-parameters) */
