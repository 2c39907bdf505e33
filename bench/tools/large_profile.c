/*
 * large_profile SAMPLES STACKS OUT: a seeded profile in the shape of a large server's. Each stack
 * branches off an earlier one, and is sampled in proportion to one over its rank.
 *
 * large_profile SAMPLES STACKS FOLDER MINUTES: the same server in a folder of intervals, with that
 * many samples in each minute from 2025-03-01T00:00Z on.
 */
#include <math.h>
#include <stdio.h>

#include "base/numbers.h"
#include "profile/merge.h"
#include "profile/pseudo_frames.h"
#include "store/cairn_file.h"
#include "store/interval_name.h"
#include "support/c/unit.h"

enum {
    FUNCTIONS = 10000,
    SITES = 4,
    THREADS = 16,
    TRUNK = 12,
    LONGEST_BRANCH = 6,
    BATCH = 1 << 16
};

#define MINUTE_NS (60 * NS_PER_SECOND)
#define FIRST_MINUTE_NS (1740787200 * NS_PER_SECOND)

struct server {
    struct profile *profile;
    stack_id *stacks;
    size_t stack_count;
    uint64_t seed;
};

static location_id random_location(struct profile *profile, uint64_t *seed)
{
    uint64_t function = random_below(seed, FUNCTIONS);
    char name[32];
    snprintf(name, sizeof name, "server_function_%u", (unsigned)function);
    struct module module = {.path = profile_intern_string(profile, "/usr/bin/server")};
    struct location location = {.address = 0x1000 + function * 256 + random_below(seed, SITES) * 16,
                                .module = profile_intern_module(profile, module),
                                .flags = LOCATION_HAS_ADDRESS};
    location.frame = profile_plain_frame(profile, location.module, name);
    return profile_intern_location(profile, location);
}

static stack_id extend(struct profile *profile, uint64_t *seed, stack_id stack, uint64_t frames)
{
    while (frames--)
        stack = profile_intern_stack(profile, stack, random_location(profile, seed));
    return stack;
}

static void add_samples(struct server *server, size_t first, size_t end, int64_t step_ns)
{
    uint64_t *seed = &server->seed;
    for (size_t i = first; i < end; i++) {
        double rank =
            pow((double)server->stack_count, (double)random_below(seed, 1 << 30) / (1 << 30));
        profile_add_sample(server->profile,
                           &(struct sample){.time_ns = (int64_t)i * step_ns,
                                            .weight = NS_PER_MS,
                                            .stack = server->stacks[(size_t)rank - 1],
                                            .thread = 1 + random_below(seed, THREADS),
                                            .count = 1,
                                            .end = WALK_COMPLETE});
    }
}

static struct profile *new_server(void)
{
    struct profile *profile = profile_new(NULL);
    require(profile);
    profile->has_times = true;
    profile_intern_event(profile, (struct event){profile_intern_string(profile, "cpu-clock"),
                                                 profile_intern_string(profile, UNIT_NANOSECONDS),
                                                 .period = NS_PER_MS, .shown = true});
    string_id name = profile_intern_string(profile, "server");
    process_id process = profile_add_process(profile, (struct process){.pid = 100, .name = name});
    for (int32_t i = 0; i < THREADS; i++)
        profile_add_thread(profile, (struct thread){100 + i, process, name});
    return profile;
}

static void write_file(struct server *server, size_t samples, const char *path)
{
    AUTO(output) *out = output_create(path, NULL);
    AUTO(profile_writer) *writer = out ? profile_writer_new(server->profile, out, NULL) : NULL;
    require(writer);
    for (size_t done = 0; done < samples; done += BATCH) {
        add_samples(server, done, MIN(done + BATCH, samples), NS_PER_MS / THREADS);
        require(profile_writer_append(writer, NULL));
        server->profile->samples.rows = 0;
    }
    require(profile_writer_finish(writer, NULL) && output_commit(out, NULL));
}

/* As a recorder's, it holds only the stacks and names that its own samples reach. */
static void write_interval(struct server *server, size_t samples, const char *folder,
                           int64_t minute)
{
    const struct interval_span span = {FIRST_MINUTE_NS + minute * MINUTE_NS, MINUTE_NS};
    server->profile->samples.rows = 0;
    server->profile->wall_start_ns = span.wall_start_ns;
    server->profile->duration_ns = span.length_ns;
    add_samples(server, 0, samples, MINUTE_NS / (int64_t)samples);
    SCOPED(buffer) path = {0};
    buffer_printf(&path, "%s/%s", folder, interval_name_of(span).text);
    AUTO(profile) *interval = profile_copy(server->profile, NULL);
    AUTO(output) *out = interval ? output_create(buffer_text(&path), NULL) : NULL;
    AUTO(profile_writer) *writer = out ? profile_writer_new(interval, out, NULL) : NULL;
    require(writer);
    profile_writer_mark_interval(writer);
    require(profile_writer_finish(writer, NULL) && output_commit(out, NULL));
}

int main(int argc, char **argv)
{
    require(argc == 4 || argc == 5);
    size_t samples = strtoull(argv[1], NULL, 10);
    size_t stack_count = strtoull(argv[2], NULL, 10);
    AUTO(profile) *profile = new_server();
    AUTO_FREE stack_id *stacks = array_new(stack_count, sizeof *stacks);
    require(stacks && samples);
    struct server server = {profile, stacks, stack_count, .seed = 1};
    uint64_t *seed = &server.seed;
    stacks[0] = extend(profile, seed, 0, TRUNK);
    for (size_t i = 1; i < stack_count; i++) {
        stack_id fork = profile->stacks.items[stacks[random_below(seed, i)]].caller;
        stacks[i] = extend(profile, seed, fork, 1 + random_below(seed, LONGEST_BRANCH));
    }
    if (argc == 4)
        write_file(&server, samples, argv[3]);
    for (int64_t minute = 0; argc == 5 && minute < strtoll(argv[4], NULL, 10); minute++)
        write_interval(&server, samples, argv[3], minute);
    return 0;
}
