#include "analysis/heap_sites.h"

#include <math.h>

#include "base/map.h"
#include "base/numbers.h"
#include "query/standard_library.h"

/* A stack's innermost frames that could be its allocation site, best first. */
struct candidates {
    frame_id own;    /* outside the allocator and the standard library */
    frame_id caller; /* outside the allocator */
    frame_id any;
    bool is_managed; /* the stack has a managed frame */
};

enum search { FOR_CALLER, FOR_OWN, FOR_OWN_UNDER_MANAGED, SEARCH_COUNT };

static const enum library_trait SKIPPED_TRAITS[SEARCH_COUNT] = {
    [FOR_CALLER] = LIBRARY_ALLOCATOR,
    [FOR_OWN] = LIBRARY_ALLOCATOR | LIBRARY_STANDARD | LIBRARY_STARTUP,
    [FOR_OWN_UNDER_MANAGED] = LIBRARY_ALLOCATOR | LIBRARY_STANDARD | LIBRARY_INTERPRETER,
};

enum verdict { UNTRIED, FITS, IS_SKIPPED };

/* `otherwise` if neither the frame fits nor one that it is inlined into. */
static frame_id find_frame(const struct profile *profile, frame_id id, enum search search,
                           uint8_t (*verdicts)[SEARCH_COUNT], frame_id otherwise)
{
    for (; id; id = profile->frames.items[id].outer) {
        function_id function = profile->frames.items[id].function;
        uint8_t *verdict = &verdicts[function][search];
        if (*verdict == UNTRIED)
            *verdict =
                function_has_trait(profile, function, SKIPPED_TRAITS[search]) ? IS_SKIPPED : FITS;
        if (*verdict == FITS)
            return id;
    }
    return otherwise;
}

static struct candidates *find_candidates(const struct profile *profile)
{
    AUTO_FREE uint8_t(*verdicts)[SEARCH_COUNT] =
        array_new(profile->functions.count, sizeof *verdicts);
    struct candidates *by_stack =
        verdicts ? array_new(profile->stacks.count, sizeof *by_stack) : NULL;
    for (stack_id id = 1; by_stack && id < profile->stacks.count; id++) {
        struct stack_node node = profile->stacks.items[id];
        const struct location *location = &profile->locations.items[node.location];
        struct candidates outer = by_stack[node.caller];
        frame_id frame =
            location->kind == CODE_MARKER || location->kind == CODE_KERNEL ? 0 : location->frame;
        enum search search = outer.is_managed ? FOR_OWN_UNDER_MANAGED : FOR_OWN;
        by_stack[id] = (struct candidates){
            find_frame(profile, frame, search, verdicts, outer.own),
            find_frame(profile, frame, FOR_CALLER, verdicts, outer.caller), location->frame,
            outer.is_managed || location->kind == CODE_MANAGED};
    }
    return by_stack;
}

struct builder {
    struct heap_sites *sites;
    const struct profile *profile;
    struct candidates *by_stack;
    uint32_t *site_of_function; /* a row, plus one */
    struct map line_weights;    /* by event and frame */
};

static void builder_fini(struct builder *builder)
{
    free(builder->by_stack);
    free(builder->site_of_function);
    map_fini(&builder->line_weights);
}

static void add_figures(struct heap_figures *figures, enum heap_event event, int64_t weight,
                        double variance)
{
    figures->weights[event] = add_saturating(figures->weights[event], weight);
    figures->variances[event] += variance;
}

static bool weigh_line(struct builder *builder, struct heap_site *site, enum heap_event event,
                       frame_id frame, int64_t weight)
{
    struct map_entry *line = map_put(&builder->line_weights, id_pair(event, frame));
    if (!line)
        return false;
    line->number += (uint64_t)weight;
    if (!site->frames[event] ||
        line->number >
            map_find(&builder->line_weights, id_pair(event, site->frames[event]))->number)
        site->frames[event] = frame;
    return true;
}

static void note_sampling(struct heap_sites *sites, const struct profile *profile, size_t row,
                          enum heap_event event)
{
    const struct samples *samples = &profile->samples;
    int64_t period = heap_labels_of(profile, row).period;
    if (samples->count[row] && sites->period >= 0)
        sites->period = period < 0 ? period : MAX(sites->period, period);
    if (event == ALLOC_OBJECTS)
        sites->samples += samples->count[row];
    if (event == PEAK_SPACE)
        sites->peak_ns = samples->time_ns[row];
}

static bool add_row(struct builder *builder, size_t row, enum heap_event event)
{
    const struct profile *profile = builder->profile;
    struct heap_sites *sites = builder->sites;
    struct candidates found = builder->by_stack[profile->samples.stack[row]];
    frame_id frame = found.own ? found.own : found.caller ? found.caller : found.any;
    function_id function = profile->frames.items[frame].function;
    uint32_t *index = &builder->site_of_function[function];
    if (!*index && !vector_push(&sites->rows, (struct heap_site){function}))
        return false;
    *index = *index ? *index : (uint32_t)sites->rows.count;
    struct heap_site *site = &sites->rows.items[*index - 1];
    int64_t weight = profile->samples.weight[row];
    double variance = fmax(heap_row_variance(profile, row), 0);
    add_figures(&site->figures, event, weight, variance);
    add_figures(&sites->whole, event, weight, variance);
    note_sampling(sites, profile, row, event);
    return weigh_line(builder, site, event, frame, weight);
}

bool heap_sites_init(struct heap_sites *sites, const struct profile *profile, struct error *err)
{
    const struct heap_events events = heap_events_find(profile);
    SCOPED(builder) builder = {sites, profile, find_candidates(profile),
                               array_new(profile->functions.count, sizeof(uint32_t))};
    if (!builder.by_stack || !builder.site_of_function)
        return fail_memory(err);
    const char *period = profile_property(profile, PROPERTY_FACT, FACT_HEAP_PERIOD);
    sites->period = period ? strtoll(period, NULL, 10) : 0;
    for (size_t row = 0; row < profile->samples.rows; row++) {
        enum heap_event event = heap_event_of(&events, profile->samples.event[row]);
        if (event != HEAP_EVENT_COUNT && !add_row(&builder, row, event))
            return fail_memory(err);
    }
    return true;
}

void heap_sites_fini(struct heap_sites *sites)
{
    vector_fini(&sites->rows);
}

static int compare_sites(const void *left, const void *right, void *event)
{
    const struct heap_site *a = left, *b = right;
    enum heap_event by = *(const enum heap_event *)event;
    int order = COMPARE(b->figures.weights[by], a->figures.weights[by]);
    return order ? order : COMPARE(a->function, b->function);
}

void heap_sites_sort(struct heap_sites *sites, enum heap_event event)
{
    if (sites->rows.count)
        qsort_r(sites->rows.items, sites->rows.count, sizeof *sites->rows.items, compare_sites,
                &event);
}

/* Two standard deviations, widened as a Poisson count's interval is for few samples: up to three
 * periods of bytes may have drawn no sample at all. */
int64_t heap_margin(const struct heap_sites *sites, const struct heap_figures *figures,
                    enum heap_event event)
{
    double period = (double)sites->period;
    double margin = 2 * period + 2 * sqrt(figures->variances[event] + period * period / 4);
    return (int64_t)fmin(ceil(margin), 0x1p62);
}
