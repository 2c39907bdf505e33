/*
 * When a CPU goes offline the kernel ends the events that are bound to it, without a word, and does
 * not bring them back with it. Events that follow a thread are spared.
 */
#pragma once

#include "base/vector.h"
#include "record/linux/events/evlist.h"

/* An event that only counts time, and so shows that its CPU has been away by standing still. */
struct cpu_watchdog {
    int fd; /* -1 while the CPU is known to be away */
    uint64_t enabled_ns;
};

/* All zeros before cpu_hotplug_init(). */
struct cpu_hotplug {
    struct evlist *evlist;
    VECTOR(struct cpu_watchdog) watchdogs; /* in the order of the rings; none if nothing is bound */
    int64_t every_ns, checked_ns;
};

/* The sampler is borrowed, and watches its target already. Sets errno. */
bool cpu_hotplug_init(struct cpu_hotplug *hotplug, struct evlist *evlist, int64_t every_ns);
void cpu_hotplug_fini(struct cpu_hotplug *hotplug);

/* Call it often, just after the rings were read; it looks once in `every_ns`. True if some CPU's
 * events are back. */
bool cpu_hotplug_revive_cpus(struct cpu_hotplug *hotplug, int64_t now_ns);
