#include "record/linux/events/event_parse.h"

#include "base/cleanup.h"
#include "base/numbers.h"
#include "base/text.h"

#define SOFTWARE(name) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##name
#define HARDWARE(name) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name
#define LOAD_MISSES(cache)                                                               \
    PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_OP_READ << 8 | \
                            PERF_COUNT_HW_CACHE_RESULT_MISS << 16

static const struct named_event {
    const char *name;
    uint32_t type;
    uint64_t config;
    const char *alias;
} EVENTS[] = {
    {"cpu-clock", SOFTWARE(CPU_CLOCK)},
    {"task-clock", SOFTWARE(TASK_CLOCK)},
    {"page-faults", SOFTWARE(PAGE_FAULTS), "faults"},
    {"minor-faults", SOFTWARE(PAGE_FAULTS_MIN)},
    {"major-faults", SOFTWARE(PAGE_FAULTS_MAJ)},
    {"context-switches", SOFTWARE(CONTEXT_SWITCHES), "cs"},
    {"cpu-migrations", SOFTWARE(CPU_MIGRATIONS), "migrations"},
    {"alignment-faults", SOFTWARE(ALIGNMENT_FAULTS)},
    {"emulation-faults", SOFTWARE(EMULATION_FAULTS)},
    {"cycles", HARDWARE(CPU_CYCLES), "cpu-cycles"},
    {"instructions", HARDWARE(INSTRUCTIONS)},
    {"cache-references", HARDWARE(CACHE_REFERENCES)},
    {"cache-misses", HARDWARE(CACHE_MISSES)},
    {"branches", HARDWARE(BRANCH_INSTRUCTIONS), "branch-instructions"},
    {"branch-misses", HARDWARE(BRANCH_MISSES)},
    {"bus-cycles", HARDWARE(BUS_CYCLES)},
    {"ref-cycles", HARDWARE(REF_CPU_CYCLES)},
    {"stalled-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND)},
    {"stalled-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND)},
    {"L1-dcache-load-misses", LOAD_MISSES(L1D)},
    {"L1-icache-load-misses", LOAD_MISSES(L1I)},
    {"LLC-load-misses", LOAD_MISSES(LL)},
    {"dTLB-load-misses", LOAD_MISSES(DTLB)},
    {"iTLB-load-misses", LOAD_MISSES(ITLB)},
};

static bool fail_unknown(const char *name, struct error *err)
{
    const char *colon = strrchr(name, ':');
    if (colon && colon[1] && !colon[1 + strspn(colon + 1, "ukhpP")])
        return fail_usage(err,
                          "event '%s': perf's modifiers are not taken; leave '%s' out, and hide "
                          "the kernel's frames later with --no-kernel",
                          name, colon);
    SCOPED(buffer) names = {0};
    for (size_t i = 0; i < COUNT_OF(EVENTS); i++)
        buffer_printf(&names, "%s%s", i ? ", " : "", EVENTS[i].name);
    return fail_usage(err, "unknown event '%s'; use one of %s", name, buffer_text(&names));
}

bool event_from_name(struct perf_event_attr *attr, const char *name, struct error *err)
{
    for (const struct named_event *event = EVENTS; event < EVENTS + COUNT_OF(EVENTS); event++) {
        if (text_equal(name, event->name) || (event->alias && text_equal(name, event->alias))) {
            attr->type = event->type;
            attr->config = event->config;
            return true;
        }
    }
    return fail_unknown(name, err);
}

static bool is_software(const struct perf_event_attr *attr, uint64_t config)
{
    return attr->type == PERF_TYPE_SOFTWARE && attr->config == config;
}

bool event_is_clock(const struct perf_event_attr *attr)
{
    return is_software(attr, PERF_COUNT_SW_CPU_CLOCK) ||
           is_software(attr, PERF_COUNT_SW_TASK_CLOCK);
}

bool event_is_in_kernel(const struct perf_event_attr *attr)
{
    return is_software(attr, PERF_COUNT_SW_CONTEXT_SWITCHES) ||
           is_software(attr, PERF_COUNT_SW_CPU_MIGRATIONS);
}
