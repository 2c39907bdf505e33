/* Takes the place of bpf_source.c in a build without BPF, where no tracer can come to be. */
#include "record/linux/offcpu/bpf_source.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

struct offcpu_bpf *offcpu_bpf_load(const struct sample_program *beside, struct error *err)
{
    return as_null(sample_program_is_possible(err));
}

void offcpu_bpf_free(struct offcpu_bpf *tracer)
{
}

const int *offcpu_bpf_tick_program(const struct offcpu_bpf *tracer)
{
    return NULL;
}

void offcpu_bpf_count_clock_starts(const struct offcpu_bpf *tracer, struct cpu_counts *counts)
{
}

bool offcpu_bpf_mark(const struct offcpu_bpf *tracer, int pidfd)
{
    return false;
}

bool offcpu_bpf_pass(const struct offcpu_bpf *tracer, const struct offcpu_config *config,
                     struct buffer *out)
{
    return false;
}

/* NOLINTEND(misc-unused-parameters) */
