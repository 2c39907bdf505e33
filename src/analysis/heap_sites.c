#include "analysis/heap_sites.h"

#include <math.h>

#include "base/map.h"
#include "base/numbers.h"
#include "query/standard_library.h"

/* The innermost frame of each kind, from a stack's root down to it. */
struct candidates {
    frame_id own, caller, any; /* the second is outside the allocator, at least */
    bool is_managed;           /* there is a managed frame */
};

enum search { FOR_CALLER, FOR_OWN, FOR_OWN_UNDER_MANAGED, SEARCH_COUNT };

static const enum library_trait PASSED_OVER[SEARCH_COUNT] = {
    [FOR_CALLER] = LIBRARY_ALLOCATOR,
    [FOR_OWN] = LIBRARY_ALLOCATOR | LIBRARY_STANDARD | LIBRARY_STARTUP,
    [FOR_OWN_UNDER_MANAGED] = LIBRARY_ALLOCATOR | LIBRARY_STANDARD | LIBRARY_INTERPRETER,
};

enum verdict { UNTRIED, FITS, IS_PASSED_OVER };

/* `otherwise` if neither the frame fits nor one that it is inlined into. */
static frame_id find_frame(const struct profile *profile, frame_id id, enum search search,
                           uint8_t (*verdicts)[SEARCH_COUNT], frame_id otherwise)
{
    for (; id; id = profile->frames.items[id].outer) {
        function_id function = profile->frames.items[id].function;
        uint8_t *verdict = &verdicts[function][search];
        if (*verdict == UNTRIED)
            *verdict =
                function_has_trait(profile, function, PASSED_OVER[search]) ? IS_PASSED_OVER : FITS;
        if (*verdict == FITS)
            return id;
    }
    return otherwise;
}

static struct candidates *place_stacks(const struct profile *profile)
{
    AUTO_FREE uint8_t(*verdicts)[SEARCH_COUNT] =
        array_new(profile->functions.count, sizeof *verdicts);
    struct candidates *places = verdicts ? array_new(profile->stacks.count, sizeof *places) : NULL;
    for (stack_id id = 1; places && id < profile->stacks.count; id++) {
        struct stack_node node = profile->stacks.items[id];
        const struct location *location = &profile->locations.items[node.location];
        struct candidates outer = places[node.caller];
        frame_id frame =
            location->kind == CODE_MARKER || location->kind == CODE_KERNEL ? 0 : location->frame;
        enum search search = outer.is_managed ? FOR_OWN_UNDER_MANAGED : FOR_OWN;
        places[id] = (struct candidates){
            find_frame(profile, frame, search, verdicts, outer.own),
            find_frame(profile, frame, FOR_CALLER, verdicts, outer.caller), location->frame,
            outer.is_managed || location->kind == CODE_MANAGED};
    }
    return places;
}

struct summing {
    struct heap_sites *sites;
    const struct profile *profile;
    struct candidates *places;
    uint32_t *site_of_function; /* a row, plus one */
    struct map line_weights;    /* by event and frame */
};

static void summing_fini(struct summing *summing)
{
    free(summing->places);
    free(summing->site_of_function);
    map_fini(&summing->line_weights);
}

static void add_figures(struct heap_figures *figures, enum heap_event event, int64_t weight,
                        double variance)
{
    figures->weights[event] = add_saturating(figures->weights[event], weight);
    figures->variances[event] += variance;
}

static bool weigh_line(struct summing *summing, struct heap_site *site, enum heap_event event,
                       frame_id frame, int64_t weight)
{
    struct map_entry *line = map_put(&summing->line_weights, id_pair(event, frame));
    if (!line)
        return false;
    line->number += (uint64_t)weight;
    if (!site->frames[event] ||
        line->number >
            map_find(&summing->line_weights, id_pair(event, site->frames[event]))->number)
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

static bool add_row(struct summing *summing, size_t row, enum heap_event event)
{
    const struct profile *profile = summing->profile;
    struct heap_sites *sites = summing->sites;
    struct candidates place = summing->places[profile->samples.stack[row]];
    frame_id frame = place.own ? place.own : place.caller ? place.caller : place.any;
    function_id function = profile->frames.items[frame].function;
    uint32_t *index = &summing->site_of_function[function];
    if (!*index && !vector_push(&sites->rows, (struct heap_site){function}))
        return false;
    *index = *index ? *index : (uint32_t)sites->rows.count;
    struct heap_site *site = &sites->rows.items[*index - 1];
    int64_t weight = profile->samples.weight[row];
    double variance = fmax(heap_row_variance(profile, row), 0);
    add_figures(&site->figures, event, weight, variance);
    add_figures(&sites->whole, event, weight, variance);
    note_sampling(sites, profile, row, event);
    return weigh_line(summing, site, event, frame, weight);
}

bool heap_sites_init(struct heap_sites *sites, const struct profile *profile, struct error *err)
{
    const struct heap_events events = heap_events_find(profile);
    SCOPED(summing) summing = {sites, profile, place_stacks(profile),
                               array_new(profile->functions.count, sizeof(uint32_t))};
    if (!summing.places || !summing.site_of_function)
        return fail_memory(err);
    const char *period = profile_property(profile, PROPERTY_FACT, FACT_HEAP_PERIOD);
    sites->period = period ? strtoll(period, NULL, 10) : 0;
    for (size_t row = 0; row < profile->samples.rows; row++) {
        enum heap_event event = heap_event_of(&events, profile->samples.event[row]);
        if (event != HEAP_EVENT_COUNT && !add_row(&summing, row, event))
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
