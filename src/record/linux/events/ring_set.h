/*
 * The rings of every CPU, and the method that fills them with stacks. Samples have a ring to
 * themselves, so that they cannot crowd out the records that later samples depend on.
 */
#pragma once

#include "base/map.h"
#include "base/monitor.h"
#include "base/vector.h"
#include "record/linux/bpf/sample_program.h"
#include "record/linux/events/evsel.h"
#include "record/linux/events/ring.h"
#include "record/linux/events/ring_sizes.h"

struct cpu_rings {
    int cpu;
    bool was_offline; /* at the start; events that are bound to it wait for its return */
    struct ring samples, side_band;
};

/* All zeros before ring_set_init(). */
struct ring_set {
    VECTOR(struct cpu_rings) cpus;
    struct sample_pace pace;
    struct ring_sizes sizes;
    bool shrunk; /* the limits on locked memory allowed less than the rate calls for */
    enum stack_method method;
    struct error no_bpf;            /* why METHOD_AUTO did not become METHOD_BPF */
    struct sample_program *program; /* with METHOD_BPF, or if it filters */
    bool filters;
    struct error no_filter; /* why it does not, if that was wanted */
};

/* For events like `evsel`. The calling thread must outlive the rings. */
bool ring_set_init(struct ring_set *rings, const struct evsel *evsel, struct sample_pace pace,
                   enum stack_method method, bool wants_filter, struct error *err);
void ring_set_fini(struct ring_set *rings);

/* The present RLIMIT_NOFILE; and what a recording of one event takes, besides those of threads. */
size_t descriptor_limit(void);
size_t ring_set_least_descriptors(const struct ring_set *rings);

/* Whether there are enough for what a recording can do without, such as BPF. */
bool ring_set_leave_spare_descriptors(const struct ring_set *rings, struct error *err);

/* A new event through which the BPF program writes on a CPU, for the caller to keep open; or -1.
 * The ring must hold no unread chunks of the former one. */
int ring_set_replace_writer(const struct ring_set *rings, struct cpu_rings *cpu,
                            const struct evsel *evsel);
