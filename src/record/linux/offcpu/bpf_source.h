/* User space's side of the BPF program that follows waits. Its reports come through the rings. */
#pragma once

#include "base/buffer.h"
#include "base/vector.h"
#include "record/linux/bpf/offcpu_event.h"
#include "record/linux/bpf/sample_program.h"

struct wait_tracer;

/* It follows no thread until a process is marked, or a pass names another scope. An error's message
 * is only the reason. */
struct wait_tracer *wait_tracer_load(const struct sample_program *beside, struct error *err);
void wait_tracer_free(struct wait_tracer *tracer);
DEFINE_AUTO(wait_tracer);

/* The descriptor of the program for sampling events. It lives as long as the tracer. */
const int *wait_tracer_tick_program(const struct wait_tracer *tracer);

struct cpu_counts {
    VECTOR(uint64_t) by_cpu;
};

/* How often a clock that follows the target had to start. After a failure there are no counts. */
void wait_tracer_count_clock_starts(const struct wait_tracer *tracer, struct cpu_counts *counts);

/* Each sets errno. */
bool wait_tracer_mark(const struct wait_tracer *tracer, int pidfd);
/* Replaces what `out` held by what the pass gives. */
bool wait_tracer_pass(const struct wait_tracer *tracer, const struct offcpu_config *config,
                      struct buffer *out);
