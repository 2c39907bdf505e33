/*
 * When a CPU goes offline the kernel silently ends the events that are bound to it, and does not
 * restart them when it returns. Events that follow a thread are spared.
 */
#pragma once

#include "base/vector.h"
#include "record/linux/events/evlist.h"

/* A dummy event on one CPU. Its time_enabled stops advancing once that CPU has been offline. */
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

/* The evlist is borrowed, and watches its target already. Sets errno. */
bool cpu_hotplug_init(struct cpu_hotplug *hotplug, struct evlist *evlist, int64_t every_ns);
void cpu_hotplug_fini(struct cpu_hotplug *hotplug);

/* Call it often, just after the rings were read; it looks once in `every_ns`. True if some CPU's
 * events are back. */
bool cpu_hotplug_revive_cpus(struct cpu_hotplug *hotplug, int64_t now_ns);
