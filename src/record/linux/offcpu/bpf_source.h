/* User space's side of the BPF program that follows waits. Its reports come through the rings. */
#pragma once

#include "base/buffer.h"
#include "base/vector.h"
#include "record/linux/bpf/offcpu_event.h"
#include "record/linux/bpf/sample_program.h"

struct offcpu_bpf;

/* It follows no thread until a process is marked, or a pass names another scope. An error's message
 * is only the reason. */
struct offcpu_bpf *offcpu_bpf_load(const struct sample_program *beside, struct error *err);
void offcpu_bpf_free(struct offcpu_bpf *tracer);
DEFINE_AUTO(offcpu_bpf);

/* The descriptor of the program for sampling events. It lives as long as the tracer. */
const int *offcpu_bpf_tick_program(const struct offcpu_bpf *tracer);

struct cpu_counts {
    VECTOR(uint64_t) by_cpu;
};

/* How often a clock that follows the target had to start. After a failure there are no counts. */
void offcpu_bpf_count_clock_starts(const struct offcpu_bpf *tracer, struct cpu_counts *counts);

/* Each sets errno. */
bool offcpu_bpf_mark(const struct offcpu_bpf *tracer, int pidfd);
/* Replaces what `out` held by what the pass gives. */
bool offcpu_bpf_pass(const struct offcpu_bpf *tracer, const struct offcpu_config *config,
                     struct buffer *out);
