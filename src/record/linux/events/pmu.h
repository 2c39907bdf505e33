/* The kernel's performance monitoring units, as sysfs describes them. `root` is PMU_FOLDER. */
#pragma once

#include <linux/perf_event.h>

#include "os/procfs.h"

#define PMU_FOLDER "/sys/bus/event_source/devices"

bool pmu_read_type(const char *root, const char *pmu, uint32_t *type);

/* Sets the type and the configuration from "event=0x3c,umask=1,edge" or from an event's name. */
bool pmu_parse_terms(struct perf_event_attr *attr, const char *root, const char *pmu,
                     const char *terms, struct error *err);

/* A hybrid CPU has a PMU for each kind of core, and an event counts on only one of them. */
struct core_pmus {
    VECTOR(uint32_t) types; /* by CPU; empty unless there are several */
};

void core_pmus_init(struct core_pmus *pmus, const char *root);
void core_pmus_fini(struct core_pmus *pmus);

/* Points a generic or raw event at the PMU of a CPU. False for one that is another kind's. One
 * kind's type is that of raw events, so only the name tells them apart. */
bool core_pmus_adapt(const struct core_pmus *pmus, struct perf_event_attr *attr, bool names_pmu,
                     int cpu);
