/*
 * Writes a .cairn file that has one of everything the viewer shows to standard output.
 * Usage: viewer_fixture SOURCE_PATH [slow|coarse]
 * With "slow", parse_number costs more, and old_cache is gone. With "coarse", a note says
 * that rows were added up.
 */
#include <stdio.h>

#include "base/numbers.h"
#include "base/text.h"
#include "profile/folding.h"
#include "profile/pseudo_frames.h"
#include "store/cairn_file.h"

#define HOSTILE "</script><img src=x onerror=alert(1)>\"'&\033[31m"

enum { NO_MODULE, SHOP, LIBC, KERNEL, JIT, BLOB };
enum { MAIN = 1, WORKER, FLUSHER, SCRIPT };
enum { CPU_CLOCK, OFF_CPU, FAULTS };
enum { ROUNDS = 40, ROUND_NS = 50 * NS_PER_MS, MOST_STEPS = 10 };

struct step {
    const char *name;
    module_id module;
    uint32_t line; /* its function starts at the multiple of ten below */
    bool inlined;
};

/* What a thread does in each round from `first_round` on. */
struct activity {
    thread_id thread;
    unsigned samples[2]; /* as it is, and when slow */
    unsigned first_round;
    struct step steps[MOST_STEPS]; /* outermost first */
    enum walk_end end;
    enum thread_state state;
    event_id event;
};

// clang-format off
#define LOOP {"main", SHOP, 12}, {"serve", SHOP, 23}
#define ORDER LOOP, {"handle_order", SHOP, 33}
static const struct activity ACTIVITIES[] = {
    {WORKER, {8, 20}, 0, {ORDER, {"parse", SHOP, 42}, {"parse_number", SHOP, 52, true}}, WALK_COMPLETE},
    {WORKER, {3, 3}, 0, {ORDER, {"parse", SHOP, 44}}, WALK_COMPLETE},
    {WORKER, {4, 4}, 0, {ORDER, {"parse", SHOP, 45}, {"memcpy", LIBC}}, WALK_COMPLETE},
    {WORKER, {6, 6}, 0, {LOOP, {"handle_search", SHOP, 62}, {"walk", SHOP, 73}, {"visit", SHOP, 82},
                         {"walk", SHOP, 73}, {"visit", SHOP, 82}, {"walk", SHOP, 75}}, WALK_COMPLETE},
    {WORKER, {2, 2}, 0, {LOOP, {"handle_search", SHOP, 63}, {"memcpy", LIBC}}, WALK_COMPLETE},
    {WORKER, {5, 5}, 20, {LOOP, {"handle_upload", SHOP, 92}, {"write", LIBC}, {"vfs_write", KERNEL}}, WALK_COMPLETE},
    {WORKER, {1, 1}, 0, {LOOP, {"epoll_wait", LIBC}}, WALK_COMPLETE, STATE_RUNNABLE, OFF_CPU},
    {WORKER, {2, 2}, 0, {ORDER, {"memcpy", LIBC}}, WALK_COMPLETE, STATE_RUNNING, FAULTS},
    {MAIN, {3, 0}, 10, {{"main", SHOP, 14}, {"old_cache", SHOP, 102}}, WALK_COMPLETE},
    {MAIN, {2, 2}, 0, {{"walk", SHOP, 75}}, WALK_TRUNCATED},
    {MAIN, {1, 1}, 0, {{"libblob.so+0x1a40", BLOB}}, WALK_BROKEN},
    {MAIN, {1, 1}, 0, {{"do_exit", KERNEL}}, WALK_KERNEL_ONLY},
    {FLUSHER, {4, 4}, 0, {{"flush", SHOP, 112}, {"nanosleep", LIBC}}, WALK_COMPLETE, STATE_BLOCKED, OFF_CPU},
    {FLUSHER, {1, 1}, 0, {{"schedule", KERNEL}}, WALK_KERNEL_ONLY, STATE_BLOCKED, OFF_CPU},
    {SCRIPT, {7, 7}, 0, {{"render", JIT}, {HOSTILE, JIT}}, WALK_COMPLETE},
};
// clang-format on

static void add_module(struct profile *profile, const char *path, uint8_t kind, const char *problem)
{
    profile_intern_module(profile,
                          (struct module){.path = profile_intern_string(profile, path),
                                          .problem = profile_intern_string(profile, problem),
                                          .kind = kind,
                                          .flags = problem ? 0 : MODULE_HAS_SYMBOLS});
}

static void add_thread(struct profile *profile, int32_t tid, process_id process, const char *name)
{
    profile_add_thread(profile,
                       (struct thread){tid, process, profile_intern_string(profile, name)});
}

static void add_event(struct profile *profile, const char *name, const char *unit, bool shown)
{
    profile_intern_event(profile, (struct event){.name = profile_intern_string(profile, name),
                                                 .unit = profile_intern_string(profile, unit),
                                                 .shown = shown});
}

static void add_tables(struct profile *profile)
{
    add_module(profile, "/srv/shop", CODE_USER, NULL);
    add_module(profile, "/usr/lib/libc.so.6", CODE_USER, NULL);
    add_module(profile, "[kernel]", CODE_KERNEL, NULL);
    add_module(profile, "[jit]", CODE_JIT, NULL);
    add_module(profile, "/usr/lib/libblob.so", CODE_USER, "it is stripped; install its symbols");
    profile_add_process(profile, (struct process){100, 1, profile_intern_string(profile, "shop")});
    profile_add_process(profile, (struct process){200, 1, profile_intern_string(profile, HOSTILE)});
    add_thread(profile, 100, 1, "main");
    add_thread(profile, 101, 1, "worker");
    add_thread(profile, 102, 1, "flusher");
    add_thread(profile, 200, 2, "script");
    add_event(profile, "cpu-clock", UNIT_NANOSECONDS, true);
    add_event(profile, "off-cpu", UNIT_NANOSECONDS, true);
    add_event(profile, "page-faults", UNIT_COUNT, false);
    profile_add_loss(profile, (struct loss){.time_ns = 1500 * NS_PER_MS, .count = 25});
    profile_set_property(profile, PROPERTY_FACT, FACT_TARGET, "shop --serve");
    profile_set_property(profile, PROPERTY_LABEL, "release", HOSTILE);
    profile->has_times = true;
    profile->duration_ns = (int64_t)ROUNDS * ROUND_NS;
}

static frame_id frame_of(struct profile *profile, const struct step *step, const char *source,
                         frame_id outer)
{
    string_id file = step->line ? profile_intern_string(profile, source) : 0;
    struct function function = {.full_name = profile_intern_string(profile, step->name),
                                .module = step->module,
                                .file = file,
                                .line = step->line / 10 * 10};
    return profile_intern_frame(profile, (struct frame){profile_intern_function(profile, function),
                                                        file, step->line, outer});
}

static stack_id stack_of(struct profile *profile, const struct activity *activity,
                         const char *source)
{
    stack_id stack = profile_stack_root(profile, activity->end);
    frame_id frame = 0;
    for (const struct step *step = activity->steps; step->name; step++) {
        frame = frame_of(profile, step, source, step->inlined ? frame : 0);
        struct location location = {.module = step->module,
                                    .frame = frame,
                                    .kind = profile->modules.items[step->module].kind};
        if (!step[1].inlined)
            stack = profile_intern_stack(profile, stack,
                                         profile_intern_named_location(profile, location));
    }
    return profile_stack_leaf(profile, stack, activity->state);
}

static void add_round(struct profile *profile, unsigned round, const char *source, bool slow)
{
    int64_t elapsed_ns[SCRIPT + 1] = {0};
    for (const struct activity *it = ACTIVITIES; it < ACTIVITIES + COUNT_OF(ACTIVITIES); it++) {
        bool waits = it->state != STATE_RUNNING;
        int64_t weight = it->event == FAULTS ? 1 : waits ? 9 * NS_PER_MS : NS_PER_MS;
        struct sample sample = {.weight = weight,
                                .duration_ns = waits ? weight : 0,
                                .stack = stack_of(profile, it, source),
                                .thread = it->thread,
                                .count = 1,
                                .event = it->event,
                                .end = it->end,
                                .state = it->state,
                                .guessed = it->thread == SCRIPT};
        for (unsigned i = 0; round >= it->first_round && i < it->samples[slow]; i++) {
            sample.time_ns = (int64_t)round * ROUND_NS + elapsed_ns[it->thread];
            elapsed_ns[it->thread] += weight;
            profile_add_sample(profile, &sample);
        }
    }
}

static bool make(const char *source, const char *variant, struct error *err)
{
    AUTO(profile) *profile = profile_new(err);
    AUTO(output) *out = output_create(NULL, err);
    if (!profile || !out)
        return false;
    add_tables(profile);
    for (unsigned round = 0; round < ROUNDS; round++)
        add_round(profile, round, source, text_equal(variant, "slow"));
    if (text_equal(variant, "coarse"))
        profile_set_property(profile, PROPERTY_NOTE, NOTE_COARSE_TIMES, "rows are sums");
    if (!profile_finalize(profile, err))
        return false;
    AUTO(profile_writer) *writer = profile_writer_new(profile, out, err);
    return writer && profile_writer_finish(writer, err) && output_commit(out, err);
}

int main(int argc, char **argv)
{
    struct error err = {.message = "usage: viewer_fixture SOURCE_PATH [slow|coarse]"};
    if (argc > 1 && make(argv[1], argc > 2 ? argv[2] : "", &err))
        return 0;
    fprintf(stderr, "%s\n", err.message);
    return 1;
}
