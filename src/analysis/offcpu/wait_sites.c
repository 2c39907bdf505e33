#include "analysis/offcpu/wait_sites.h"

#include "base/map.h"
#include "base/text.h"
#include "profile/pseudo_frames.h"

struct place {
    function_id function, call;
};

static bool starts_with_any(const char *text, const char *const *starts)
{
    while (*starts && !text_starts_with(text, *starts))
        starts++;
    return *starts;
}

/* Much of the standard libraries of C++ and Rust is compiled into the program. */
static bool is_runtime(const struct profile *profile, function_id function)
{
    static const char *const MODULES[] = {"libc.so",   "libc-2.", "libpthread", "ld-",
                                          "libstdc++", "libc++",  "[vdso]",     NULL};
    static const char *const NAMES[] = {"std::", "<std::", "core::", "__gthread_", NULL};
    module_id module = profile->functions.items[function].module;
    return starts_with_any(profile_module_name(profile, module), MODULES) ||
           starts_with_any(profile_function_name(profile, function), NAMES);
}

static struct place nest(struct place outer, struct place inner)
{
    return inner.function ? inner
                          : (struct place){outer.function, outer.call ? outer.call : inner.call};
}

static struct place *place_frames(const struct profile *profile)
{
    struct place *places = array_new(profile->frames.count, sizeof *places);
    for (frame_id id = 1; places && id < profile->frames.count; id++) {
        const struct frame *frame = &profile->frames.items[id];
        places[id] = nest(places[frame->outer], is_runtime(profile, frame->function)
                                                    ? (struct place){.call = frame->function}
                                                    : (struct place){frame->function});
    }
    return places;
}

static enum marker marker_of(const struct profile *profile, stack_id stack)
{
    return profile_marker_at(profile, profile->stacks.items[stack].location);
}

static struct place *place_stacks(const struct profile *profile)
{
    AUTO_FREE struct place *frames = place_frames(profile);
    struct place *places = frames ? array_new(profile->stacks.count, sizeof *places) : NULL;
    for (stack_id id = 1; places && id < profile->stacks.count; id++) {
        struct stack_node node = profile->stacks.items[id];
        const struct location *location = &profile->locations.items[node.location];
        places[id] = location->kind == CODE_KERNEL || is_state_marker(marker_of(profile, id))
                         ? places[node.caller]
                         : nest(places[node.caller], frames[location->frame]);
    }
    return places;
}

/* NULL when memory runs out. */
static struct wait_site *find_site(struct wait_sites *sites, struct map *rows, struct place place)
{
    struct map_entry *row = map_put(rows, id_pair(place.function, place.call));
    if (row && !row->number &&
        vector_push(&sites->rows, (struct wait_site){place.function, place.call}))
        row->number = sites->rows.count;
    return row && row->number ? &sites->rows.items[row->number - 1] : NULL;
}

static int compare_sites(const void *left, const void *right)
{
    const struct wait_site *a = left, *b = right;
    int by_cost = COMPARE(wait_site_cost(b).weight, wait_site_cost(a).weight);
    return by_cost ? by_cost
                   : COMPARE(id_pair(a->function, a->call), id_pair(b->function, b->call));
}

bool wait_sites_init(struct wait_sites *sites, const struct profile *profile, struct error *err)
{
    const struct samples *samples = &profile->samples;
    AUTO_FREE struct place *places = NULL;
    SCOPED(map) rows = {0};
    for (size_t row = 0; row < samples->rows; row++) {
        enum marker state = marker_of(profile, samples->stack[row]);
        if (!is_state_marker(state) || !profile_shows_sample(profile, row))
            continue;
        places = places ? places : place_stacks(profile);
        struct wait_site *site =
            places ? find_site(sites, &rows, places[samples->stack[row]]) : NULL;
        if (!site)
            return fail_memory(err);
        cost_add(state == MARKER_BLOCKED ? &site->blocked : &site->runnable,
                 sample_cost(samples, row));
    }
    vector_sort(&sites->rows, compare_sites);
    return true;
}

void wait_sites_fini(struct wait_sites *sites)
{
    vector_fini(&sites->rows);
}

size_t wait_site_step(const struct profile *profile, const struct stack_steps *steps)
{
    const struct stack_step *rows = steps->rows.items;
    if (!steps->rows.count || !is_state_marker(profile_marker_at(profile, rows[0].location)))
        return 0;
    for (size_t i = 1; i < steps->rows.count; i++)
        if (profile->locations.items[rows[i].location].kind != CODE_KERNEL &&
            !is_runtime(profile, profile->frames.items[rows[i].frame].function))
            return i;
    return 0;
}
