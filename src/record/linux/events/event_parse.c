#include "record/linux/events/event_parse.h"

#include "base/cleanup.h"
#include "base/numbers.h"
#include "base/text.h"
#include "record/linux/events/pmu.h"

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
    {NO_SAMPLED_EVENT, SOFTWARE(DUMMY)},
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

#define MODIFIERS "ukhpPGHID"

static const struct named_event *find_named(const char *name, size_t length)
{
    for (const struct named_event *event = EVENTS; event < EVENTS + COUNT_OF(EVENTS); event++)
        for (const char *own = event->name; own; own = own == event->name ? event->alias : NULL)
            if (strlen(own) == length && memcmp(own, name, length) == 0)
                return event;
    return NULL;
}

static bool is_raw(const char *name, size_t length)
{
    return *name == 'r' && length > 1 && length <= 17 &&
           strspn(name + 1, "0123456789abcdefABCDEF") == length - 1;
}

bool event_is_probe(const char *name)
{
    size_t length = strcspn(name, ":/");
    return name[length] == ':' && !find_named(name, length) && !is_raw(name, length) &&
           (text_starts_with(name, CALL_PREFIX) ||
            name[length + 1 + strspn(name + length + 1, MODIFIERS)]);
}

static bool fail_unknown(const char *name, struct error *err)
{
    SCOPED(buffer) names = {0};
    for (size_t i = 0; i < COUNT_OF(EVENTS); i++)
        if (!text_equal(EVENTS[i].name, NO_SAMPLED_EVENT))
            buffer_printf(&names, "%s%s", i ? ", " : "", EVENTS[i].name);
    return fail_usage(err, "unknown event '%s'; use one of %s", name, buffer_text(&names));
}

static bool apply_modifiers(struct perf_event_attr *attr, const char *name, const char *modifiers,
                            struct error *err)
{
    unsigned precision = 0;
    for (const char *next = modifiers; *next; next++)
        precision += *next == 'p';
    if (modifiers[strspn(modifiers, MODIFIERS)] || precision > 3)
        return fail_usage(err,
                          "event '%s': '%s' are no modifiers; use some of u, k, h, G, H, I, D, P, "
                          "and p up to three times",
                          name, modifiers);
    if (strpbrk(modifiers, "ukh")) {
        attr->exclude_user = !strchr(modifiers, 'u');
        attr->exclude_kernel = !strchr(modifiers, 'k');
        attr->exclude_hv = !strchr(modifiers, 'h');
    }
    attr->exclude_guest = strchr(modifiers, 'H') && !strchr(modifiers, 'G');
    attr->exclude_host = strchr(modifiers, 'G') && !strchr(modifiers, 'H');
    attr->exclude_idle = strchr(modifiers, 'I') != NULL;
    attr->pinned = strchr(modifiers, 'D') != NULL;
    attr->precise_ip = precision;
    return true;
}

/* "PMU/TERMS/MODIFIERS" */
static bool from_pmu(struct perf_event_attr *attr, const char *name, const char *pmus,
                     struct error *err)
{
    AUTO_FREE char *copy = strdup(name);
    char *rest = copy, *pmu = strsep(&rest, "/"), *terms = strsep(&rest, "/");
    if (!copy)
        return fail_memory(err);
    if (!rest)
        return fail_usage(err, "event '%s' lacks its closing slash; write PMU/TERMS/", name);
    return pmu_parse_terms(attr, pmus, pmu, terms, err) &&
           apply_modifiers(attr, name, rest + (*rest == ':'), err);
}

bool event_from_name(struct perf_event_attr *attr, const char *name, const char *pmus,
                     struct error *err)
{
    size_t length = strcspn(name, ":/");
    const struct named_event *event = find_named(name, length);
    if (name[length] == '/')
        return from_pmu(attr, name, pmus, err);
    if (!event && !is_raw(name, length))
        return fail_unknown(name, err);
    attr->type = event ? event->type : PERF_TYPE_RAW;
    attr->config = event ? event->config : strtoull(name + 1, NULL, 16);
    return apply_modifiers(attr, name, name + length + (name[length] == ':'), err);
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

bool event_is_dummy(const struct perf_event_attr *attr)
{
    return is_software(attr, PERF_COUNT_SW_DUMMY);
}

bool event_is_in_kernel(const struct perf_event_attr *attr)
{
    return is_software(attr, PERF_COUNT_SW_CONTEXT_SWITCHES) ||
           is_software(attr, PERF_COUNT_SW_CPU_MIGRATIONS);
}
