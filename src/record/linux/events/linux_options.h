/* What a recording of this machine is asked for. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/word_list.h"

#define DEFAULT_EVENT "cpu-clock"
enum { DEFAULT_RATE_HZ = 999, MOST_EVENTS = 32 };

/* How a sample gets its user stack. */
enum stack_method {
    METHOD_AUTO, /* BPF where it loads, else perf */
    METHOD_BPF,  /* a BPF program walks the stack, or copies what is in use */
    METHOD_PERF, /* the kernel copies at most 64 KB */
    METHOD_FP,   /* the kernel follows frame pointers */
};

/* By enum stack_method, and NULL-terminated. */
extern const char *const STACK_METHOD_NAMES[];

struct event_request {
    const char *name;
    uint64_t rate_hz;
    uint64_t period; /* a sample every so many events, in place of a rate */
};

/* Everything is borrowed. Exactly one target is set; otherwise zero is the default. */
struct linux_options {
    struct workload *workload; /* not yet released; its threads and children are sampled too */
    const pid_t *pids;         /* likewise, but for the children that they have already */
    size_t pid_count;
    bool children;      /* adds those, and their descendants */
    const char *cgroup; /* its folder, or its path within the hierarchy */
    bool everything;

    /* The first, which is the one shown by default, and all after it up to one without a name. */
    struct event_request events[MOST_EVENTS];
    struct word_list spans; /* each is FUNCTION[@FILE] */
    enum stack_method method;
    bool wall;            /* adds off-CPU time, as one more event; the first must be a clock */
    bool follows_threads; /* opens no event on a whole CPU for a child or for `pids` */

    bool heap;                      /* adds the heap's events, for a command or for `pids` */
    uint64_t heap_period;           /* in bytes */
    struct preload_folder *preload; /* what the command was given for that */
};
