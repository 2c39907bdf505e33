/*
 * Writes a .cairn file of invented samples to standard output, the same every time.
 * Usage: viewer_profile SAMPLES DISTINCT_STACKS
 */
#include <stdio.h>

#include "base/map.h"
#include "base/numbers.h"
#include "profile/pseudo_frames.h"
#include "store/cairn_file.h"

enum { FUNCTIONS = 5000, THREADS = 8, CALLEES = 6, LEAST_DEPTH = 8, MOST_DEPTH = 40 };

struct maker {
    struct profile *profile;
    location_id locations[FUNCTIONS];
    uint64_t draws;
};

/* From 0 up to 1. */
static double draw(struct maker *maker)
{
    return (double)(hash_mix(hash_mix(0, maker->draws++), 1) >> 11) * 0x1p-53;
}

static void add_functions(struct maker *maker)
{
    static const char *const PATHS[] = {"/srv/engine", "/srv/engine", "/usr/lib/libstore.so"};
    struct profile *profile = maker->profile;
    for (size_t i = 0; i < FUNCTIONS; i++) {
        struct module module = {.path = profile_intern_string(profile, PATHS[i % COUNT_OF(PATHS)]),
                                .flags = MODULE_HAS_SYMBOLS};
        struct location location = {.module = profile_intern_module(profile, module)};
        char name[64];
        snprintf(name, sizeof name, "engine::stage_%zu::step_%zu", i / 50, i);
        location.frame = profile_plain_frame(profile, location.module, name);
        maker->locations[i] = profile_intern_named_location(profile, location);
    }
}

/* As in real programs, a function has a few callees, and mostly calls the first. */
static stack_id draw_stack(struct maker *maker)
{
    size_t depth = LEAST_DEPTH + (size_t)(draw(maker) * (MOST_DEPTH - LEAST_DEPTH));
    stack_id stack = 0;
    for (size_t function = 0; depth; depth--) {
        stack = profile_intern_stack(maker->profile, stack, maker->locations[function]);
        uint64_t callee = draw(maker) < 0.85 ? 0 : (uint64_t)(draw(maker) * CALLEES);
        function = hash_mix(function, callee << 32) % FUNCTIONS;
    }
    return stack;
}

static bool draw_distinct_stacks(struct maker *maker, stack_id *stacks, size_t count)
{
    SCOPED(map) seen = {0};
    while (seen.count < count && !maker->profile->failure) {
        size_t next = seen.count;
        stacks[next] = draw_stack(maker);
        if (!map_put(&seen, stacks[next]))
            return false;
    }
    return true;
}

/* Every stack is sampled once, and then the early ones more than the late. */
static void add_samples(struct maker *maker, size_t count, const stack_id *stacks, size_t distinct)
{
    struct profile *profile = maker->profile;
    string_id name = profile_intern_string(profile, "engine");
    process_id process = profile_add_process(profile, (struct process){.pid = 100, .name = name});
    for (int32_t i = 0; i < THREADS; i++)
        profile_add_thread(profile, (struct thread){100 + i, process, name});
    struct event event = {.name = profile_intern_string(profile, "cpu-clock"),
                          .unit = profile_intern_string(profile, UNIT_NANOSECONDS)};
    struct sample sample = {
        .event = profile_intern_event(profile, event), .weight = NS_PER_MS, .count = 1};
    profile->has_times = true;
    for (size_t i = 0; i < count; i++) {
        double earliness = draw(maker);
        size_t pick = (size_t)(earliness * earliness * (double)distinct);
        sample.stack = stacks[i < distinct ? i : pick];
        sample.thread = 1 + (thread_id)(draw(maker) * THREADS);
        sample.time_ns += (int64_t)(draw(maker) * 3 * NS_PER_MS / THREADS);
        sample.end = WALK_COMPLETE;
        profile_add_sample(profile, &sample);
    }
}

static bool make(size_t samples, size_t distinct, struct error *err)
{
    AUTO(profile) *profile = profile_new(err);
    AUTO(output) *out = output_create(NULL, err);
    AUTO_FREE stack_id *stacks = array_new(distinct, sizeof *stacks);
    struct maker maker = {.profile = profile};
    if (!profile || !out || !stacks)
        return fail_memory(err);
    add_functions(&maker);
    if (!draw_distinct_stacks(&maker, stacks, distinct))
        return fail_memory(err);
    add_samples(&maker, samples, stacks, distinct);
    if (!profile_finalize(profile, err))
        return false;
    AUTO(profile_writer) *writer = profile_writer_new(profile, out, err);
    return writer && profile_writer_finish(writer, err) && output_commit(out, err);
}

int main(int argc, char **argv)
{
    struct error err = {.message = "usage: viewer_profile SAMPLES DISTINCT_STACKS"};
    if (argc == 3 && make(strtoul(argv[1], NULL, 10), strtoul(argv[2], NULL, 10), &err))
        return 0;
    fprintf(stderr, "%s\n", err.message);
    return 1;
}
